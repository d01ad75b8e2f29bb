import type { Hook } from "../loop/hook.ts";
import { checkCount, checkKeys } from "../loop/options.ts";
import { ownCalls } from "./own-calls.ts";
import { callCounter } from "./running-fold.ts";

/** What `maxToolCalls` takes. */
export interface MaxToolCallsOptions {
  /** The most calls in one run, of all tools together. Default: 25. */
  max?: number;
}

/**
 * Blocks calls past the cap, and tells the model to write its final answer. If it calls a tool after it
 * has been told, the run ends. Every call counts, whether or not it ran.
 */
export function maxToolCalls(options: MaxToolCallsOptions = {}): Hook {
  checkKeys("maxToolCalls()", options, "max");
  const { max = 25 } = options;
  checkCount("maxToolCalls()", "max", max, 0);
  const name = "maxToolCalls";
  const limit = `limit of ${max} tool call${max === 1 ? "" : "s"}`;
  const block = `The ${limit} is reached. Call no more tools. Write your final answer now.`;
  const count = callCounter(() => true);

  return {
    name,
    beforeTool(args) {
      const { call, state } = args;
      if (call.checked || count(state.calls) < max) return;
      for (const { turn, refusedBy, error } of ownCalls(args)) {
        if (turn < call.turn && refusedBy === name && error === block)
          return { block, stop: `the model went on calling tools past the ${limit}` };
      }
      return { block };
    },
    meters: ({ state }) => [{ name: "tool calls", used: Math.min(count(state.calls), max), max }],
  };
}
