import { budget, limitToolCalls, memoryStore } from "haltwise";
import { expect, test, vi } from "vitest";
import * as z from "zod";
import { calling, decide, never, spyTool, statuses, useFakeTimers, when } from "../stage.ts";
import { approveWithReloads, scripted } from "./rig.ts";

const tools = [spyTool("look")];
const lookForEver = (_, n) => calling(["look", { n }]);
const LIMIT = { by: "limit", turns: 4 };

async function forEver(run) {
  while (true) {
    await run.think();
    await run.useTools();
  }
}

async function thinkForEver(run) {
  while (true) await run.think();
}

test.each([
  ["never returns", forEver],
  ["awaits nothing", (run) => void [run.think(), run.useTools(), run.think(), run.useTools()]],
  [
    "overlaps its steps",
    (run) => Promise.all(Array.from({ length: 40 }, (_, n) => (n % 2 ? run.useTools() : run.think()))),
  ],
])("a body that %s cannot pass the limit", async (_, loop) => {
  const { agent, requests } = scripted(lookForEver, { tools, loop, limit: 4 });
  expect((await agent.run("Go")).stopped).toEqual(LIMIT);
  expect(requests).toHaveLength(4);
});

test("a body that only thinks ends at a reply, at the limit, or with an error if calls are open", async () => {
  const end = async (script, hooks) =>
    (await scripted(script, { tools, hooks, loop: thinkForEver, limit: 4 }).agent.thread().send("Go"))
      .stopped;
  expect(await end(["Hi"])).toEqual({ by: "reply" });
  expect(await end(() => "Hi", [{ name: "nag", afterModel: () => ({ note: "More" }) }])).toEqual(LIMIT);
  expect(await end(lookForEver)).toMatchObject({
    error: { message: expect.stringContaining("no progress") },
  });
});

test.each([
  [{ until: { twice: ({ turns }) => turns === 2 } }, { by: "until", name: "twice" }],
  [{ hooks: [limitToolCalls({ max: { look: 2 }, stop: true })] }, { name: "limitToolCalls" }],
  [{ hooks: [budget({ tokens: 300 })] }, { name: "budget" }],
])("a body that ignores false still obeys each stop (%#)", async (options, stopped) => {
  const { agent } = scripted(lookForEver, { tools, loop: forEver, ...options });
  expect((await agent.run("Go")).stopped).toMatchObject(stopped);
});

test("is called again after each pause and reload, and the limit holds", async () => {
  const { agent } = scripted(lookForEver, { tools, loop: forEver, permissions: [], limit: 4 });
  const { state } = await approveWithReloads(agent, memoryStore());
  expect([state.stopped, statuses(state)]).toEqual([LIMIT, ["done", "done", "done", "done"]]);
});

test.each([
  ["does nothing", () => {}, /no progress/],
  ["only uses tools", (run) => run.useTools(), /no progress/],
  ["throws", () => Promise.reject(new Error("Bad body")), /Bad body/],
])("a body that %s ends the run with an error", async (_, loop, message) => {
  await expect(scripted([], { loop }).agent.run("Go")).rejects.toThrow(message);
});

test("the body's finish wins over a reply, and is validated", async () => {
  const finishing = (answer) =>
    scripted(["1"], {
      output: z.number(),
      async loop(run) {
        await run.think();
        run.finish(answer);
      },
    }).agent.run("Go");
  expect(await finishing(7)).toMatchObject({ status: "finished", answer: 7 });
  await expect(finishing("seven")).rejects.toThrow(/does not fit the output schema/);
});

test("a body can finish while a call waits", async () => {
  const loop = async (run) => {
    await run.think();
    if (!(await run.useTools())) run.finish("Gave up");
  };
  const state = await scripted(lookForEver, { tools, loop, permissions: [] }).agent.thread().send("Go");
  expect(state).toMatchObject({ status: "finished", answer: "Gave up", prompts: [] });
});

test("saves an answer with a cycle", async () => {
  const answer = {};
  answer.self = answer;
  const thread = scripted([], { loop: (run) => run.finish(answer) }).agent.thread({ store: memoryStore() });
  expect((await thread.send("Go")).answer).toEqual({ self: "[circular]" });
});

test.each([
  ["stopped", { limit: 1 }, "idle"],
  ["begun to wait", { permissions: [] }, "waiting"],
])("leaves behind a body that hangs after the run has %s", async (_, options, status) => {
  useFakeTimers();
  async function loop(run) {
    while ((await run.think()) && (await run.useTools()));
    await never;
  }
  const sent = scripted(lookForEver, { tools, loop, ...options })
    .agent.thread()
    .send("Go");
  await vi.advanceTimersByTimeAsync(1000);
  expect((await sent).status).toBe(status);
});

test("stop ends a run whose body hangs, and the body can start nothing afterwards", async () => {
  const runs = [];
  const { agent, requests } = scripted(lookForEver, {
    tools,
    async loop(run) {
      runs.push(run);
      await run.think();
      await never;
    },
  });
  const thread = agent.thread();
  void thread.send("Go");
  await when(thread, ({ calls }) => calls.length > 0);
  await thread.stop();
  const [kept] = runs;
  kept.finish("Late");
  expect([await kept.useTools(), await kept.think()]).toEqual([false, false]);
  expect([thread.state.stopped, statuses(thread.state), requests.length]).toEqual([
    { by: "abort" },
    ["skipped"],
    1,
  ]);
});

test("a denial with stop ends a body that never returns", async () => {
  const thread = scripted(lookForEver, { tools, loop: forEver, permissions: [] }).agent.thread();
  await thread.send("Go");
  expect(await decide(thread, { type: "deny", stop: true })).toMatchObject({
    turns: 1,
    stopped: { by: "permission" },
  });
});
