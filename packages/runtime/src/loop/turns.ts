import { runBody } from "./custom-body.ts";
import type { AgentDefinition } from "./definition.ts";
import { isGoing, type Level } from "./level.ts";
import { think } from "./think.ts";
import { reopenAgentCalls, useTools } from "./use-tools.ts";

/** The loop of one agent. Each step reads the state to find what is left to do. */
export async function takeTurns(level: Level<AgentDefinition>): Promise<void> {
  reopenAgentCalls(level);
  while (isGoing(level)) {
    const { loop } = level.definition();
    if (loop) {
      await runBody(level, loop);
    } else {
      await think(level);
      await useTools(level);
    }
  }
}
