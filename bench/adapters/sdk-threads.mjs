// The tool runner's default: the server keeps the history and only new messages are sent. Less work than the others do.
import { createAgent as createRunner } from "./sdk-runner.mjs";

export const serverKeepsHistory = true;
export const createAgent = (config) => createRunner(config, {});
