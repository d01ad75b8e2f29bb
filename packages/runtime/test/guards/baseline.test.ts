import { limitToolCalls, memoryStore, stopWhenStuck } from "haltwise";
import { describe, expect, test } from "vitest";
import { calling, resultsIn, spyTool, stage, statuses } from "../stage.ts";
import { approveWithReloads, fanOut, notesIn, scripted, times } from "./rig.ts";

const STUCK = { by: "hook", name: "stopWhenStuck" };

describe("stopWhenStuck", () => {
  const tools = ["a", "b", "c", "d"].map((name) => spyTool(name));
  const cycling = (names) => (_, index) => calling(names[index % names.length]);

  test.each(["a", "ab", "abc", "abcd", "aab"])(
    "notes the third round of %s, and stops a sixth",
    async (cycle) => {
      const { agent, requests } = scripted(cycling([...cycle]), { tools });
      const state = await agent.run("Go");
      expect(statuses(state)).toEqual([...times(5 * cycle.length, "done"), "skipped"]);
      expect(requests.findIndex((request) => notesIn(request).length)).toBe(3 * cycle.length);
      expect(notesIn(state)).toHaveLength(1);
      expect(state.stopped).toMatchObject(STUCK);
      expect(state.stopped.reason).toContain([...cycle].map((name) => `${name}({})`).join(", "));
    },
  );

  test("lets five identical calls run, and the model answer", async () => {
    const { agent } = stage([...times(5, calling("a")), "Slept"], { tools });
    const state = await agent.run("Sleep five times");
    expect(statuses(state)).toEqual(times(5, "done"));
    expect(state.answer).toBe("Slept");
  });

  test("lets the model do something new after five rounds", async () => {
    const { agent } = scripted([...times(5, calling("a")), calling("a", "b"), "Done"], { tools });
    expect((await agent.run("Go")).answer).toBe("Done");
  });

  test("takes changing results for progress", async () => {
    let percent = 0;
    const { agent } = stage([...times(10, calling("check")), "Ready"], {
      tools: [spyTool("check", () => percent++)],
    });
    const state = await agent.run("Wait for the job");
    expect([state.answer, notesIn(state)]).toEqual(["Ready", []]);
  });

  test("exempts a repeatable tool, and the sleeps between its polls", async () => {
    const poll = spyTool("poll", () => "Not yet", { repeatable: true });
    const script = [...times(8, [calling("poll"), calling("a")]).flat(), "Ready"];
    const state = await scripted(script, { tools: [poll, ...tools] }).agent.run("Wait");
    expect([state.answer, notesIn(state)]).toEqual(["Ready", []]);
  });

  test.each([
    ["key order", (n) => calling(["a", n % 5 ? { x: 1, y: { p: 1, q: 2 } } : { y: { q: 2, p: 1 }, x: 1 }])],
    ["the order of a turn's calls", (n) => (n % 5 ? calling("a", "b") : calling("b", "a"))],
    ["mangled names", () => calling("functions.a", "b<|python_tag|>")],
    ["a tool that does not exist", () => calling("missing")],
  ])("is not fooled by %s", async (_, reply) => {
    const state = await scripted((_, index) => reply(index), { tools }).agent.run("Go");
    expect(state).toMatchObject({ turns: 6, stopped: STUCK });
  });

  test("takes a changed nested value for a different call", async () => {
    const { agent } = scripted((_, n) => calling(["a", { page: { n } }]), { tools, limit: 9 });
    expect((await agent.run("Go")).stopped).toEqual({ by: "limit", turns: 9 });
  });

  test("stops a model that repeats a call that a hook ahead of it blocks", async () => {
    const baseline = [limitToolCalls({ max: { a: 0 } }), stopWhenStuck()];
    const state = await scripted(cycling(["a"]), { tools, baseline }).agent.run("Go");
    expect(state).toMatchObject({ turns: 6, stopped: STUCK });
  });

  test("holds across reloads, and a resumed run starts afresh with a request that is accepted", async () => {
    const { agent } = stage([...times(7, calling("a")), "Done"], { tools, permissions: [] });
    const thread = await approveWithReloads(agent, memoryStore());
    expect(thread.state).toMatchObject({ turns: 6, stopped: STUCK });
    expect((await thread.resume()).status).toBe("waiting");
  });

  test("on a graph, follows each parallel node by itself", async () => {
    const node = (script) => scripted(script, { tools, baseline: [] }).agent;
    const honest = () => node([calling("a"), calling("a"), "Done"]);
    const hooks = [stopWhenStuck()];
    const fine = await fanOut({ x: honest(), y: honest(), z: honest() }, { hooks }).run("Go");
    expect(fine.stopped).toEqual({ by: "reply" });
    const busy = node((_, n) => calling(["b", { n }]));
    const stuck = await fanOut({ x: node(cycling(["a"])), y: busy }, { hooks }).run("Go");
    expect(stuck.stopped).toMatchObject(STUCK);
  });

  test("keeps its reason short when the calls are huge", async () => {
    const { agent } = scripted(() => calling(...times(50, ["a", { text: "x".repeat(5000) }])), { tools });
    expect((await agent.run("Go")).stopped.reason.length).toBeLessThan(1000);
  });
});

describe("sanitizeToolNames", () => {
  const tools = [spyTool("delete"), spyTool("delete_draft")];

  test.each([
    "delete_draft<|channel|>commentary",
    "<|python_tag|>delete_draft",
    "functions.delete_draft",
    "functions.delete_draft<|channel|>commentary <|constrain|>json",
    "default_api:delete_draft",
    "[TOOL_CALLS]delete_draft",
    "<｜tool▁sep｜>delete_draft\n",
    "delete<|end|>_draft",
  ])("takes %j to the tool that it names", async (name) => {
    const state = await stage([calling(name), "Done"], { tools }).agent.run("Go");
    expect(state.calls).toMatchObject([{ name: "delete_draft", status: "done" }]);
  });

  test.each(["delete_drafts", "Delete", "delete draft", "delete.all", "<|python_tag|>"])(
    "does not guess at %j, and the model is told the names that it has",
    async (name) => {
      const { agent, requests } = stage([calling(name), "Done"], { tools });
      expect(statuses(await agent.run("Go"))).toEqual(["invalid"]);
      expect(JSON.stringify(resultsIn(requests[1]))).toContain("delete, delete_draft");
    },
  );
});
