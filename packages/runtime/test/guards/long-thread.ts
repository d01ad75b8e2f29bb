import {
  budget,
  createAgent,
  createStopGuard,
  debounce,
  limitToolCalls,
  maxToolCalls,
  sanitizeToolNames,
  stopGuard,
  stopWhenStuck,
  tool,
  trimHistory,
} from "haltwise";
import * as z from "zod";

/** Each guard, set so that it does its work and lets everything through. */
export const GUARDS = {
  sanitizeToolNames: () => sanitizeToolNames(),
  stopWhenStuck: () => stopWhenStuck(),
  limitToolCalls: () => limitToolCalls({ max: { look: 1e9 } }),
  maxToolCalls: () => maxToolCalls({ max: 1e9 }),
  debounce: () => debounce(),
  budget: () => budget({ tokens: 1e15, dollars: 1e15, seconds: 1e6 }),
  stopGuard: () => stopGuard({ check: () => false }),
  createStopGuard: () => createStopGuard().guard,
  trimHistory: () => trimHistory({ maxTokens: 2000 }),
};

/**
 * Runs a thread of `turns` model calls in runs of `runLength`, each with a tool call but a run's last.
 * `around(args, work)` wraps each use of a step method or `meters` of the guard.
 */
export async function runLongThread(guard, { turns, runLength }, around) {
  const probe = { ...guard };
  for (const method of ["beforeModel", "beforeTool", "callMeta", "afterTool", "meters"])
    if (guard[method]) probe[method] = (args) => around(args, guard[method]);
  let n = 0;
  const model = {
    provider: "test",
    id: "test",
    price: { input: 1, output: 1 },
    async respond(_, stream) {
      stream.usage({ inputTokens: 1, outputTokens: 1 });
      const call = { type: "call", name: "look", json: JSON.stringify({ n: ++n }) };
      return { parts: [n % runLength ? call : { type: "text", text: "Done" }], end: "done" };
    },
  };
  const look = tool({
    name: "look",
    description: "Look",
    input: z.object({ n: z.number() }),
    run: () => "Seen",
  });
  const thread = createAgent({
    model,
    tools: [look],
    baseline: [],
    hooks: [probe],
    limit: runLength,
  }).thread();
  thread.subscribe((_, { type }) => type === "result" && thread.meters);
  while (n < turns) {
    const { stopped } = await thread.send("Go on");
    if (stopped.by !== "reply") throw new Error(`The run was cut: ${JSON.stringify(stopped)}`);
  }
}
