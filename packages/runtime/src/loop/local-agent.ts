import type { Definition } from "./definition.ts";
import { localThread } from "./local-thread.ts";
import { type Agent, runnable } from "./runnable.ts";

/** An agent, graph or swarm whose loop runs in this process. */
export const localAgent = (definition: Definition): Agent => ({
  definition,
  ...runnable((options) => localThread(definition, options)),
});
