import { memoryStore, ToolError, tool } from "haltwise";
import { expect, test, vi } from "vitest";
import * as z from "zod";
import { calling, gate, resultsIn, spyTool, stage, statuses, when } from "../stage.ts";

async function resultOf(run, options) {
  const store = memoryStore();
  const { agent, requests, errors } = stage([calling("work"), "OK"], {
    tools: [spyTool("work", run)],
    ...options,
  });
  const state = await agent.thread({ id: "t", store }).send("Go");
  expect(state.answer).toBe("OK");
  const [result] = resultsIn(requests[1]);
  return {
    call: state.calls[0],
    result,
    text: JSON.stringify(result.content),
    errors,
    log: JSON.stringify(await store.load("t")),
  };
}

const cycle = { name: "loop" };
cycle.self = cycle;
const shared = { n: 1 };

test.each([
  ["undefined", undefined, undefined],
  ["a BigInt", { n: 10n ** 20n }, { n: "100000000000000000000" }],
  ["a cycle", cycle, { name: "loop", self: "[circular]" }],
  ["one object twice", [shared, shared], [{ n: 1 }, { n: 1 }]],
  ["a Map and a Set", new Map([["a", new Set([1])]]), [["a", [1]]]],
  ["a Date", new Date(0), "1970-01-01T00:00:00.000Z"],
])("a result that holds %s is a success", async (_, value, output) => {
  const { call, result } = await resultOf(() => value);
  expect([call.status, call.output, result.is_error ?? false]).toEqual(["done", output, false]);
});

test.each([undefined, "", " \n"])("the empty result %j tells the model of success", async (value) => {
  expect((await resultOf(() => value)).text).toContain("succeeded");
});

test("a result that cannot be written as JSON does not break the run", async () => {
  const { text } = await resultOf(() => ({ toJSON: () => JSON.parse("{") }));
  expect(text).toContain("succeeded");
});

test("a huge result is cut, and the model is told", async () => {
  const { text } = await resultOf(() => "x".repeat(5_000_000));
  expect(text.length).toBeLessThan(100_200);
  expect(text).toContain("it has 5000000 characters");
  expect((await resultOf(() => "a😀b", { maxResultLength: 2 })).call.output.isWellFormed()).toBe(true);
});

test("a ToolError's message reaches the model", async () => {
  const { call, result, errors } = await resultOf(() => Promise.reject(new ToolError("Fully booked")));
  expect([call.status, call.error, result.is_error, errors]).toEqual(["failed", "Fully booked", true, []]);
});

test("any other error goes to onError alone", async () => {
  const { call, text, errors, log } = await resultOf(() => Promise.reject(new Error("password=hunter2")));
  expect(errors[0].message).toBe("password=hunter2");
  expect(call.status).toBe("failed");
  expect(JSON.stringify([call, text, log])).not.toContain("hunter2");
});

test("an unknown tool, bad input and deep nesting are invalid, and the model is told why", async () => {
  const book = spyTool("book", undefined, {
    input: z.object({ seat: z.string(), more: z.any().optional() }),
  });
  const deep = JSON.parse(`${"[".repeat(200)}${"]".repeat(200)}`);
  const script = [calling("boook", ["book", { seat: 1 }], ["book", { seat: "1A", more: deep }]), "OK"];
  const { calls } = await stage(script, { tools: [book] }).agent.run("Go");
  expect(calls.map(({ status, error }) => `${status}: ${error}`)).toEqual([
    'invalid: There is no tool named "boook". The tools are: book.',
    expect.stringMatching(/^invalid: .*seat: /),
    expect.stringMatching(/^invalid: .*nested/),
  ]);
  expect(book.run).not.toHaveBeenCalled();
});

test("calls run in order, and only read-only or parallel neighbours overlap", async () => {
  const steps = [];
  const traced = (name, options) =>
    spyTool(
      name,
      async () => {
        steps.push(`+${name}`);
        await new Promise(setImmediate);
        steps.push(`-${name}`);
      },
      options,
    );
  const tools = [traced("a", { readOnly: true }), traced("b", { parallel: true }), traced("c"), traced("d")];
  await stage([calling("a", "b", "c", "d", "a"), "OK"], { tools }).agent.run("Go");
  expect(steps.join(" ")).toBe("+a +b -a -b +c -c +d -d +a -a");
});

test("an id that the provider repeats is replaced, also after a reload", async () => {
  const store = memoryStore();
  const again = (n) => ({ calls: [{ id: "call_0", name: "work", input: { n } }] });
  const { agent } = stage([again(1), "OK", again(2), "OK"], { tools: [spyTool("work")] });
  expect((await agent.thread({ id: "t", store }).send("Go")).calls[0].id).toBe("call_0");
  expect((await agent.thread({ id: "t", store }).send("Go")).calls[0].id).not.toBe("call_0");
});

test("progress shows while a call runs, and is not stored", async () => {
  const done = gate();
  const store = memoryStore();
  const work = spyTool("work", (_, { progress }) => {
    progress("Half way");
    return done.promise;
  });
  const thread = stage([calling("work"), "OK"], { tools: [work] }).agent.thread({ id: "t", store });
  const sent = thread.send("Go");
  await when(thread, ({ calls }) => calls[0]?.progress?.message === "Half way");
  done.open();
  expect(statuses(await sent)).toEqual(["done"]);
  expect(JSON.stringify([await sent, await store.load("t")])).not.toContain("Half way");
});

test("a bad definition is refused with its cause", () => {
  const input = z.object({});
  expect(() => tool({ name: "a b", description: "", input })).toThrow('tool "a b"');
  expect(() => tool({ name: "a", description: "", input, execute: vi.fn() })).toThrow(
    '"execute" is not an option',
  );
  expect(() => tool({ name: "a", description: "", input, timeoutMs: Infinity })).toThrow("timeoutMs");
  expect(() => stage([], { tools: [spyTool("a"), spyTool("a")] })).toThrow('Tool "a" appears twice');
  expect(() => stage([], { limit: Number.NaN })).toThrow('"limit"');
});

test("a tool that changes its input changes neither the log nor what the model is sent", async () => {
  const run = ({ queries }) => void Object.assign(queries[0], { token: "secret" });
  const { agent, sent } = stage([calling(["look", { queries: [{ text: "Oslo" }] }]), "Done"], {
    tools: [spyTool("look", run)],
  });
  const { calls } = await agent.run("Go");
  expect(calls[0]).toMatchObject({ status: "done" });
  expect(calls[0].input).toEqual({ queries: [{ text: "Oslo" }] });
  expect(sent()).not.toContain("secret");
});
