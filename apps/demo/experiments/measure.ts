import { createAgent, type Model, type ThreadState } from "haltwise";
import type { Scenario } from "./scenarios.ts";

/** What a run cost, and how it ended. */
export interface Result {
  modelCalls: number;
  callsRun: number;
  callsBlocked: number;
  tokens: number;
  /** The kind of stop, or the name of the guard that made it. */
  stop: string;
  state: ThreadState;
}

export function summarize(state: ThreadState): Result {
  const { turns, calls, usage, stopped } = state;
  return {
    modelCalls: turns,
    callsRun: calls.filter(({ status }) => status === "done" || status === "failed").length,
    callsBlocked: calls.filter(({ status }) => status === "blocked").length,
    tokens: usage.inputTokens + usage.outputTokens,
    stop: stopped?.by === "hook" ? stopped.name : (stopped?.by ?? state.status),
    state,
  };
}

export async function runScenario({ runaway, hooks }: Scenario, model: Model): Promise<Result> {
  const agent = createAgent({ ...runaway.options, model, hooks, baseline: [] });
  return summarize(await agent.run(runaway.question));
}
