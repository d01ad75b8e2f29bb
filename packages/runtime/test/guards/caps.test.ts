import {
  ask,
  asTool,
  debounce,
  limitToolCalls,
  maxToolCalls,
  memoryStore,
  sanitizeToolNames,
  swarm,
} from "haltwise";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { calling, decide, resultsIn, spyTool, stage, statuses } from "../stage.ts";
import { approveWithReloads, fanOut, notesIn, scripted, times } from "./rig.ts";

const THREE_OF_FIVE = ["done", "done", "done", "blocked", "blocked"];
const ALLOW = { type: "allow" };

describe("limitToolCalls", () => {
  const hooks = [limitToolCalls({ max: { sleep: 3 } })];

  test.each([
    ["one reply", [calling(...times(5, "sleep"))]],
    ["five replies", times(5, calling("sleep"))],
  ])("runs three of five calls in %s, and counts afresh after the next message", async (_, script) => {
    const sleep = spyTool("sleep");
    const { agent, requests } = stage([...script, "Rested", calling("sleep"), "Again"], {
      tools: [sleep],
      hooks,
    });
    const thread = agent.thread();
    const state = await thread.send("Sleep five times");
    expect(statuses(state)).toEqual(THREE_OF_FIVE);
    expect(state.answer).toBe("Rested");
    expect(JSON.stringify(resultsIn(requests.at(-1)).at(-1))).toContain("Do not call it again");
    expect(thread.meters).toEqual([{ name: "sleep", used: 3, max: 3 }]);
    expect(statuses(await thread.send("Once more"))).toEqual(["done"]);
    expect(thread.meters).toEqual([{ name: "sleep", used: 1, max: 3 }]);
    expect(sleep.run).toHaveBeenCalledTimes(4);
  });

  test.each([
    ["one reply", [calling(...times(5, "sleep"))]],
    ["five replies", times(5, calling("sleep"))],
  ])("holds across approvals and reloads, in %s", async (_, script) => {
    const sleep = spyTool("sleep");
    const { agent } = stage([...script, "Rested"], { tools: [sleep], hooks, permissions: [ask("sleep")] });
    expect(statuses((await approveWithReloads(agent, memoryStore())).state)).toEqual(THREE_OF_FIVE);
    expect(sleep.run).toHaveBeenCalledTimes(3);
  });

  test("with stop, ends the run at the fourth call to a tool whose schema cannot be met", async () => {
    const submit = spyTool("submit", undefined, { input: z.object({}).refine(() => false) });
    const { agent } = stage(() => calling("submit"), {
      tools: [submit],
      hooks: [limitToolCalls({ max: { submit: 3 }, stop: true })],
    });
    const state = await agent.run("Submit");
    expect(statuses(state)).toEqual(["invalid", "invalid", "invalid", "blocked"]);
    expect(state.stopped).toMatchObject({ by: "hook", name: "limitToolCalls" });
  });

  test("takes 0 for never, counts repaired names, and leaves other tools alone", async () => {
    const { agent } = scripted([calling("functions.drop", "constructor", "look"), "Done"], {
      tools: [spyTool("drop"), spyTool("look"), spyTool("constructor")],
      hooks: [limitToolCalls({ max: { drop: 0 } })],
    });
    expect(statuses(await agent.run("Go"))).toEqual(["blocked", "done", "done"]);
  });

  test("never lets a later hook rename a call past its cap", async () => {
    const refund = spyTool("refund");
    const { agent } = scripted([calling("functions.refund"), "Done"], {
      tools: [refund],
      baseline: [],
      hooks: [limitToolCalls({ max: { refund: 0 } }), sanitizeToolNames()],
    });
    expect((await agent.run("Go")).stopped).toMatchObject({ name: "limitToolCalls" });
    expect(refund.run).not.toHaveBeenCalled();
  });

  test("does not count a call that another guard blocked", async () => {
    const { agent } = scripted([calling("sleep", "sleep", "sleep", ["sleep", { n: 1 }]), "Done"], {
      tools: [spyTool("sleep")],
      hooks: [...hooks, debounce()],
    });
    expect(statuses(await agent.run("Go"))).toEqual(["done", "done", "blocked", "done"]);
  });
});

describe("maxToolCalls", () => {
  const hooks = [maxToolCalls({ max: 2 })];
  const tools = [spyTool("look")];

  test("blocks the rest of a batch and leaves the model its final answer", async () => {
    const { agent, sent } = stage([calling(...times(5, "look")), "Final"], { tools, hooks });
    const state = await agent.run("Go");
    expect(statuses(state)).toEqual(["done", "done", "blocked", "blocked", "blocked"]);
    expect(sent()).toContain("Write your final answer");
    expect(state.answer).toBe("Final");
  });

  test("ends the run only after the model has been told", async () => {
    const state = await stage(() => calling("look"), { tools, hooks }).agent.run("Go");
    expect(statuses(state)).toEqual(["done", "done", "blocked", "blocked"]);
    expect(state.stopped).toMatchObject({ by: "hook", name: "maxToolCalls" });
  });

  test("remembers across reloads", async () => {
    const { agent } = scripted(() => calling("look"), { tools, hooks, permissions: [] });
    const { state, meters } = await approveWithReloads(agent, memoryStore());
    expect(statuses(state)).toEqual(["done", "done", "blocked", "blocked"]);
    expect(meters).toEqual([{ name: "tool calls", used: 2, max: 2 }]);
  });

  test("tells the model and then ends the run, though an earlier guard blocks the calls", async () => {
    const { agent } = scripted((_, n) => calling(["look", { n }]), {
      tools: [spyTool("look")],
      hooks: [limitToolCalls({ max: { look: 1 } }), maxToolCalls({ max: 3 })],
    });
    const state = await agent.run("Go");
    expect(state).toMatchObject({ turns: 5, stopped: { name: "maxToolCalls" } });
    expect(notesIn(state)).toEqual([expect.stringContaining("final answer")]);
  });

  test("allows 25 by default", async () => {
    const { agent } = scripted([calling(...times(26, "look")), "Final"], { tools, hooks: [maxToolCalls()] });
    expect(statuses(await agent.run("Go")).indexOf("blocked")).toBe(25);
  });

  test("shares one cap between parallel nodes, and lets each write its answer", async () => {
    const node = () => scripted([calling("look", "look"), "Done"], { tools }).agent;
    const team = fanOut({ a: node(), b: node(), c: node() }, { hooks: [maxToolCalls({ max: 3 })] });
    const state = await team.run("Go");
    expect(statuses(state).sort()).toEqual([...times(3, "blocked"), ...times(3, "done")]);
    expect(state.stopped).toEqual({ by: "reply" });
  });

  test("counts the calls inside an agent used as a tool", async () => {
    const inner = scripted([calling("look", "look"), "Found"], { tools }).agent;
    const research = asTool(inner, { name: "research", description: "Research" });
    const { agent } = scripted([calling(["research", { task: "x" }]), "Done"], { tools: [research], hooks });
    expect(statuses(await agent.run("Go"))).toEqual(["done", "done", "blocked"]);
  });

  test("ends a swarm whose agent will not stop", async () => {
    const first = scripted([calling(["handoff", { to: "second", message: "Yours" }])]).agent;
    const second = scripted(() => calling("look"), { tools }).agent;
    const state = await swarm({ agents: { first, second }, entry: "first", hooks }).run("Go");
    expect(statuses(state)).toEqual(["done", "done", "blocked", "blocked"]);
    expect(state.stopped).toMatchObject({ name: "maxToolCalls" });
  });
});

describe("debounce", () => {
  const run = async (script, options) =>
    statuses(
      await scripted([...script, "Done"], {
        tools: [spyTool("find")],
        hooks: [debounce()],
        ...options,
      }).agent.run("Go"),
    );
  const find = (input) => ["find", input];

  test("blocks a third identical call, and blocked calls do not move the window", async () => {
    expect(await run([calling(...times(7, "find"))])).toEqual(["done", "done", ...times(5, "blocked")]);
  });

  test("ignores key order at any depth, but not values or the order of a list", async () => {
    const first = find({ a: 1, b: { c: [1, 2], d: 2 } });
    const shuffled = find({ b: { d: 2, c: [1, 2] }, a: 1 });
    const reversed = find({ a: 1, b: { c: [2, 1], d: 2 } });
    expect(await run([first, shuffled, reversed, shuffled].map((call) => calling(call)))).toEqual([
      ...times(3, "done"),
      "blocked",
    ]);
  });

  test("forgets calls that have left the window", async () => {
    const calls = [1, 1, 2, 3, 1].map((n) => find({ n }));
    expect(await run([calling(...calls)])).toEqual(times(5, "done"));
  });

  test("leaves a repeatable tool alone", async () => {
    const tools = [spyTool("find", undefined, { repeatable: true })];
    expect(await run(times(4, calling("find")), { tools })).toEqual(times(4, "done"));
  });

  test("sees a repeat whose input a later hook rewrites", async () => {
    const stamp = { name: "stamp", beforeTool: ({ call }) => ({ input: { id: call.id } }) };
    expect(await run(times(3, calling("find")), { hooks: [debounce(), stamp] })).toEqual([
      "done",
      "done",
      "blocked",
    ]);
  });

  test("holds across reloads", async () => {
    const { agent } = scripted([...times(3, calling("find")), "Done"], {
      tools: [spyTool("find")],
      hooks: [debounce()],
      permissions: [],
    });
    expect(statuses((await approveWithReloads(agent, memoryStore())).state)).toEqual([
      "done",
      "done",
      "blocked",
    ]);
  });

  test("does not block a node for calls whose results only other nodes saw", async () => {
    const node = () => scripted([calling("find", "find"), "Done"], { tools: [spyTool("find")] }).agent;
    const state = await fanOut({ a: node(), b: node() }, { hooks: [debounce()] }).run("Go");
    expect(statuses(state)).toEqual(times(4, "done"));
  });
});

describe.each([
  ["limitToolCalls", limitToolCalls({ max: { look: 2 } })],
  ["maxToolCalls", maxToolCalls({ max: 2 })],
  ["debounce", debounce()],
])("%s", (_, guard) => {
  const options = { tools: [spyTool("look")], hooks: [guard] };

  test("does not count a call twice when a person edits it", async () => {
    const { agent } = scripted([calling(...times(4, "look")), "Done"], { ...options, permissions: [] });
    const thread = agent.thread();
    await thread.send("Go");
    await decide(thread, ALLOW);
    const state = await decide(thread, { ...ALLOW, input: { edited: true } });
    expect(statuses(state)).toEqual(["done", "done", "blocked", "blocked"]);
  });

  test("keeps a call blocked when a later hook gives it a new input", async () => {
    const rewrite = { name: "rewrite", beforeTool: () => ({ input: { fine: true } }) };
    const { agent } = scripted([calling(...times(3, "look")), "Done"], {
      ...options,
      hooks: [guard, rewrite],
    });
    expect(statuses(await agent.run("Go"))).toEqual(["done", "done", "blocked"]);
  });

  test("keeps fifty threads apart on one instance", async () => {
    const { agent } = scripted(({ messages }) => (messages.length <= 3 ? calling("look") : "Done"), options);
    const states = await Promise.all(times(50, "Go").map((text) => agent.run(text)));
    expect(states.map(statuses)).toEqual(times(50, ["done", "done", "blocked"]));
  });
});
