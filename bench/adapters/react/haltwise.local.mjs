import { useAgentRun } from "haltwise/react";
import { agentOf } from "../haltwise.mjs";

export const useAgent = (config) => useAgentRun(agentOf(config));
