import fc from "fast-check";
import {
  ask,
  asTool,
  budget,
  debounce,
  describeStop,
  estimateTokens,
  limitToolCalls,
  ModelError,
  maxToolCalls,
  memoryStore,
  sameCall,
  trimHistory,
} from "haltwise";
import { expect, test } from "vitest";
import * as z from "zod";
import { spyTool } from "../stage.ts";
import { approveWithReloads, fanOut, scripted, times, tokensOf } from "./rig.ts";

const call = fc.record({
  name: fc.constantFrom("a", "a", "b", "asked", "functions.a", "b<|end|>", "missing", "__proto__", ""),
  input: fc.constantFrom({ n: 1 }, { n: 1 }, { n: 2 }, { n: "bad" }, null, [1]),
});

const reply = fc.oneof(
  { weight: 10, arbitrary: fc.record({ calls: fc.array(call, { minLength: 1, maxLength: 4 }) }) },
  { weight: 1, arbitrary: call.map((one) => ({ calls: times(one.name === "asked" ? 6 : 120, one) })) },
  { weight: 1, arbitrary: fc.constantFrom({ text: "Done" }, { text: "" }, { text: "…", end: "pause" }) },
  { weight: 1, arbitrary: fc.constant({ text: "Cut", drops: true }) },
);

const maybe = (min, max) => fc.option(fc.integer({ min, max }), { nil: undefined, freq: 2 });

const world = fc.record({
  cycle: fc.array(reply, { minLength: 1, maxLength: 6 }),
  shape: fc.constantFrom("agent", "loop", "graph", "tool"),
  limit: fc.integer({ min: 2, max: 25 }),
  capOfA: maybe(0, 5),
  capOfAll: maybe(0, 12),
  repeats: maybe(1, 3),
  tokens: maybe(0, 8000),
  reversed: fc.boolean(),
  strictOutput: fc.boolean(),
});

/** Goes round its replies for ever, and writes as much as it is allowed. */
const adversary = (cycle) => (request, n) => {
  const { drops, ...step } = cycle[n % cycle.length];
  const usage = {
    inputTokens: estimateTokens(request),
    outputTokens: Math.min(200, request.maxTokens ?? 200),
  };
  const dropped = new ModelError("Cut", { retryable: true, retryAfterMs: 0 });
  return { ...step, usage, ...(drops && { hold: Promise.resolve().then(() => Promise.reject(dropped)) }) };
};

function build({ cycle, shape, limit, capOfA, capOfAll, repeats, tokens, reversed, strictOutput }) {
  const tools = ["a", "b", "asked"].map((name) =>
    spyTool(name, undefined, { input: z.object({ n: z.number() }) }),
  );
  const guards = [
    capOfA !== undefined && limitToolCalls({ max: { a: capOfA } }),
    capOfAll !== undefined && maxToolCalls({ max: capOfAll }),
    repeats !== undefined && debounce({ window: 1000, repeats }),
    tokens !== undefined && budget({ tokens }),
    trimHistory({ maxTokens: 500 }),
  ].filter(Boolean);
  const allowTheRest = { name: "rest", decide: () => ({ type: "allow" }) };
  const controls = {
    hooks: reversed ? guards.reverse() : guards,
    permissions: [ask("asked"), allowTheRest],
    limit,
    onError() {},
  };
  const output = strictOutput ? z.object({ never: z.string() }) : undefined;
  const worker = (more) => scripted(adversary(cycle), { tools, output, maxTokens: 300, ...more }).agent;
  async function loop(run) {
    while (true) await Promise.all([run.think(), run.useTools()]);
  }
  function delegating() {
    const helper = { ...asTool(worker(), { name: "helper", description: "Help" }), parallel: true };
    const calls = times(2, { name: "helper", input: { task: "Go" } });
    return scripted(adversary([{ calls }]), { tools: [helper], maxTokens: 300, ...controls }).agent;
  }
  const shapes = {
    agent: () => worker(controls),
    loop: () => worker({ ...controls, loop }),
    graph: () => fanOut({ x: worker(), y: worker(), z: worker() }, controls),
    tool: delegating,
  };
  return { agent: shapes[shape](), tools };
}

test("against an adversarial model, every run ends with a named stop and passes no cap", async () => {
  const endings = new Set();
  const property = fc.asyncProperty(world, async (given) => {
    const { agent, tools } = build(given);
    const { state } = await approveWithReloads(agent, memoryStore());
    const { stopped } = state;
    endings.add(stopped.name ?? stopped.by);

    expect(state.status).toBe("idle");
    expect(describeStop(stopped)).toMatch(/\w.*[.!?]$/s);
    if (stopped.by === "error") expect(stopped.error.name).toBe("ModelError");
    expect(state.calls.filter(({ status }) => ["pending", "waiting", "running"].includes(status))).toEqual(
      [],
    );

    const runs = tools.map(({ run }) => run.mock.calls.length);
    expect(state.turns).toBeLessThanOrEqual(given.limit);
    expect(runs[0]).toBeLessThanOrEqual(given.capOfA ?? Infinity);
    expect(runs[0] + runs[1] + runs[2]).toBeLessThanOrEqual(given.capOfAll ?? Infinity);
    expect(tokensOf(state.usage)).toBeLessThanOrEqual(given.tokens ?? Infinity);
    const done = given.repeats ? state.calls.filter(({ status }) => status === "done") : [];
    for (const one of done) {
      const alike = done.filter((other) => sameCall(one, other) && `${one.scope}` === `${other.scope}`);
      expect(alike.length).toBeLessThanOrEqual(given.repeats);
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
  expect([...endings]).toEqual(
    expect.arrayContaining(["reply", "limit", "output", "budget", "maxToolCalls", "stopWhenStuck"]),
  );
});
