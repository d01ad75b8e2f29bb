import { estimateTokens, memoryStore, textOf, trimHistory } from "haltwise";
import { expect, test } from "vitest";
import { calling, spyTool, stage } from "../stage.ts";
import { scripted } from "./rig.ts";

const tools = [spyTool("look", () => "r".repeat(200))];
const lookThenAnswer = (_, n) => (n % 2 ? "Answer" : calling("look"));
const question = (n) => `Question ${n} ${"q".repeat(100)}`;

async function chat({ reload }) {
  const { agent, requests } = scripted(lookThenAnswer, {
    system: "s".repeat(800),
    tools,
    hooks: [trimHistory({ maxTokens: 3000 })],
  });
  const options = { id: "t", store: memoryStore() };
  let thread = agent.thread(options);
  for (let n = 0; n < 60; n++) {
    if (reload) thread = agent.thread(options);
    await thread.send(question(n));
  }
  return { thread, requests, openings: requests.map(({ messages }) => textOf(messages[0])) };
}

test("keeps each request within its size, cuts seldom and at an exchange, and leaves the thread whole", async () => {
  const { thread, requests, openings } = await chat({ reload: false });
  expect(Math.max(...requests.map(estimateTokens))).toBeLessThanOrEqual(3000);
  expect(openings.every((text) => text.startsWith("Question"))).toBe(true);
  expect(new Set(openings).size).toBeGreaterThan(2);
  expect(new Set(openings).size).toBeLessThan(7);
  expect(thread.state.messages).toHaveLength(180);
});

test("makes the same cuts when the thread is reloaded", async () => {
  expect((await chat({ reload: true })).openings).toEqual((await chat({ reload: false })).openings);
});

test("never cuts the exchange in progress, and the provider accepts what is left", async () => {
  const { agent, sent } = stage(lookThenAnswer, { tools, hooks: [trimHistory({ maxTokens: 1 })] });
  const thread = agent.thread();
  await thread.send(question(1));
  expect((await thread.send(question(2))).answer).toBe("Answer");
  expect(sent()).toContain("Question 2");
  expect(sent()).toContain("rrrr");
  expect(sent()).not.toContain("Question 1");
});

test("measures the history as an earlier hook leaves it", async () => {
  const shorten = {
    name: "shorten",
    beforeModel: ({ request: { messages } }) => ({
      messages: messages.map((message, at) =>
        at < messages.length - 4 ? { ...message, parts: [{ type: "text", text: "…" }] } : message,
      ),
    }),
  };
  const { agent, requests } = scripted(() => "Answer", {
    hooks: [shorten, trimHistory({ maxTokens: 1000 })],
  });
  const thread = agent.thread();
  for (let n = 0; n < 10; n++) await thread.send("x".repeat(1000));
  expect(requests.at(-1).messages).toHaveLength(19);
});
