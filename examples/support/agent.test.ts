import { anthropic } from "haltwise/anthropic";
import { fakeAnthropic } from "haltwise/testing";
import { expect, test } from "vitest";
import { supportAgent } from "./agent.ts";
import { standIn } from "./stand-in.ts";

function shop() {
  const kettle = { id: "A1", item: "kettle", euros: 40, refunded: false };
  const context = { orders: () => [kettle], save: (order) => Object.assign(kettle, order) };
  const model = anthropic({ model: "claude-sonnet-5-6", fetch: fakeAnthropic(standIn).fetch });
  const thread = supportAgent(model).thread({ context });
  async function refund(decision) {
    const { prompts } = await thread.send("Refund my kettle");
    return thread.answer(prompts[0].call.id, decision);
  }
  return { kettle, refund };
}

test("an approved refund is paid, and only once", async () => {
  const { kettle, refund } = shop();
  expect((await refund({ type: "allow" })).answer).toContain("Refunded €40 for order A1");
  expect(kettle.refunded).toBe(true);
  expect((await refund({ type: "allow" })).answer).toContain("already refunded");
});

test("no answer approves later refunds in advance", async () => {
  const { refund } = shop();
  await refund({ type: "allow", always: true });
  expect((await refund({ type: "deny", stop: true })).stopped.by).toBe("permission");
});

test("a denied refund is not paid", async () => {
  const { kettle, refund } = shop();
  expect((await refund({ type: "deny", stop: true })).stopped.by).toBe("permission");
  expect(kettle.refunded).toBe(false);
});

test.each([
  ["the amount", { order: "A1", euros: 400 }, "cost €40"],
  ["the order", { order: "B7", euros: 40 }, "no order B7"],
])("editing %s gets a customer nothing", async (_, input, words) => {
  const { kettle, refund } = shop();
  expect((await refund({ type: "allow", input })).answer).toContain(words);
  expect(kettle.refunded).toBe(false);
});
