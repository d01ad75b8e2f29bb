import { asTool, ModelError, memoryStore, textOf } from "haltwise";
import { expect, test, vi } from "vitest";
import { calling, decide, never, resultsIn, spyTool, stage, statuses, when } from "../stage.ts";

function delegating(script, innerOptions, outerOptions) {
  const inner = stage(script, innerOptions);
  const tools = [asTool(inner.agent, { name: "research", description: "Looks things up" })];
  return {
    inner,
    ...stage([calling(["research", { task: "Find it" }]), "Told"], { tools, ...outerOptions }),
  };
}

test("the agent's answer is the result, its usage adds up, and its words stay out of the stream", async () => {
  const { agent, inner } = delegating([{ text: "Found", usage: { inputTokens: 1e6, outputTokens: 1 } }]);
  let text = "";
  const onEvent = vi.fn();
  for await (const event of agent.stream("Go", { onEvent })) if (event.type === "text") text += event.delta;
  const state = onEvent.mock.lastCall[1];
  expect([text, state.calls[0].output, state.turns]).toEqual(["Told", "Found", 3]);
  expect(state.messages.map(textOf)).toEqual(["Go", "", "Told"]);
  expect(state.usage.inputTokens).toBeGreaterThan(1e6);
  expect(inner.sent()).toContain("Find it");
});

test("an agent that hits its own limit fails the call with that reason", async () => {
  const { agent, requests } = delegating(() => calling("work"), { tools: [spyTool("work")], limit: 1 });
  expect((await agent.run("Go")).answer).toBe("Told");
  expect(resultsIn(requests[1])[0].is_error).toBe(true);
  expect(JSON.stringify(resultsIn(requests[1]))).toContain("limit of 1 turn");
});

test("the text of an inner error reaches onError and not the model", async () => {
  const { agent, inner, sent } = delegating([], {
    model: { respond: () => Promise.reject(new ModelError("secret")) },
  });
  expect(statuses(await agent.run("Go"))).toEqual(["failed"]);
  expect([inner.errors.length, sent().includes("secret")]).toEqual([1, false]);
});

test("deny with stop inside ends the whole run, and every level's afterRun fires after a reload", async () => {
  const store = memoryStore();
  const afterRun = vi.fn();
  const hooks = [{ name: "log", afterRun }];
  const { agent, requests } = delegating(
    [calling("pay")],
    { tools: [spyTool("pay")], permissions: [], hooks },
    { hooks },
  );
  await agent.thread({ id: "t", store }).send("Go");
  const thread = agent.thread({ id: "t", store });
  await thread.ready;
  const state = await decide(thread, { type: "deny", stop: true });
  expect([state.stopped.by, statuses(state), requests.length]).toEqual([
    "permission",
    ["failed", "denied"],
    1,
  ]);
  expect(afterRun.mock.calls.map(([{ scope }]) => scope.length)).toEqual([1, 0]);
  expect((await thread.send("Never mind")).answer).toBe("Told");
});

test("a stop interrupts the inner agent, and resume goes on inside it", async () => {
  const work = spyTool("work");
  const { agent } = delegating([calling("work"), { text: "Half", hold: never }, "Found"], { tools: [work] });
  const thread = agent.thread();
  thread.send("Go");
  await when(thread, ({ inner }) => inner[0]?.draft?.parts.length);
  expect(statuses(await thread.stop())).toEqual(["interrupted", "done"]);
  const state = await thread.resume();
  expect([state.answer, state.messages[1].parts[0].output]).toEqual(["Told", "Found"]);
  expect(work.run).toHaveBeenCalledOnce();
});

test("the outer limit counts inner turns, and resume loses none of their work", async () => {
  const { agent, inner } = delegating([calling("work"), "Found"], { tools: [spyTool("work")] }, { limit: 2 });
  const thread = agent.thread();
  expect((await thread.send("Go")).stopped).toEqual({ by: "limit", turns: 2 });
  expect((await thread.resume()).answer).toBe("Told");
  expect(inner.requests).toHaveLength(2);
});

test.each([
  [{ type: "allow" }, "reply", ["done", "done"]],
  [{ type: "deny", stop: true }, "permission", ["failed", "denied"]],
])("a call goes on to %j though the page has taken its tool away", async (decision, by, expected) => {
  const { agent } = delegating([calling("pay"), "Paid"], { tools: [spyTool("pay")], permissions: [] });
  const page = { agent };
  const thread = agent.thread({ latest: () => page });
  await thread.send("Go");
  page.agent = stage(["Told"]).agent;
  const state = await decide(thread, decision);
  expect([state.stopped.by, statuses(state)]).toEqual([by, expected]);
});
