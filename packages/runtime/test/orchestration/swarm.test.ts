import { allowReadOnly, ask, describeStop, swarm } from "haltwise";
import { expect, test } from "vitest";
import { calling, decide, spyTool, stage, statuses } from "../stage.ts";

const handoff = (to, message = "Yours") => ["handoff", { to, message }];

function desk(triageScript, billingScript, options, agentOptions) {
  const [triage, billing] = [stage(triageScript, agentOptions), stage(billingScript, agentOptions)];
  const team = swarm({
    agents: { triage: triage.agent, billing: billing.agent },
    entry: "triage",
    ...options,
  });
  return { triage, billing, thread: team.thread() };
}

test("a handoff passes the conversation on, and the next message goes to the agent that spoke last", async () => {
  const { thread, triage, billing } = desk(
    [{ text: "One moment", ...calling(handoff("billing", "Refund order 7")) }],
    ["Refunded", "Welcome"],
  );
  expect((await thread.send("My order")).answer).toBe("Refunded");
  expect(billing.sent()).toMatch(/My order.*One moment.*Refund order 7/);
  expect((await thread.send("Thanks")).messages.at(-1).agent).toBe("billing");
  expect(triage.requests).toHaveLength(1);
});

test("a handoff is asked about only if a rule says so", async () => {
  const script = [calling(handoff("billing"))];
  expect(
    (await desk(script, ["Done"], { permissions: [allowReadOnly()] }, { permissions: [] }).thread.send("Go"))
      .answer,
  ).toBe("Done");
  const { thread } = desk(script, ["Done"], { permissions: [ask("handoff")] });
  expect((await thread.send("Go")).status).toBe("waiting");
  expect((await decide(thread, { type: "allow" })).answer).toBe("Done");
});

test("a handoff to nobody is invalid, and a second in one reply fails", async () => {
  const { thread } = desk([calling(handoff("sales"), handoff("billing"), handoff("billing"))], ["Done"]);
  expect(statuses(await thread.send("Go"))).toEqual(["invalid", "done", "failed"]);
});

test.each([0, 1])(
  "ping-pong with %i other calls a visit ends within 15 model calls, and says why",
  async (extra) => {
    const script = (to) => (_, n) =>
      extra && n % 2 === 0 ? calling("look") : calling(handoff(to, `Try ${n}`));
    const { thread } = desk(script("billing"), script("triage"), {}, { tools: [spyTool("look")] });
    const state = await thread.send("Go");
    expect(describeStop(state.stopped)).toMatch(/stopPingPong.*triage and billing kept handing off/);
    expect(state.turns).toBeLessThanOrEqual(15);
  },
);

test("agents that get somewhere may hand off as often as they need", async () => {
  const script = (to) => (_, n) => (n === 10 ? "Done" : calling(["look", { to, n }], handoff(to)));
  const { thread } = desk(script("billing"), script("triage"), {}, { tools: [spyTool("look")] });
  expect(await thread.send("Go")).toMatchObject({ answer: "Done", turns: 21 });
});

test("a bad swarm is refused when it is made", () => {
  const { agent } = stage([]);
  expect(() => stage([], { permissions: [ask("handoff")] })).toThrow("Put it on the swarm()");
  expect(() => swarm({ agents: { a: agent }, entry: "a" })).toThrow("at least two");
  expect(() => swarm({ agents: { a: agent, b: agent }, entry: "c" })).toThrow('"c", which does not exist');
  expect(() =>
    swarm({ agents: { a: agent, b: stage([], { tools: [spyTool("handoff")] }).agent }, entry: "a" }),
  ).toThrow("rename it");
});
