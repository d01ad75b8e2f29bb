// Runs four checks against each provider whose key is set. It spends a few cents.
import assert from "node:assert/strict";
import { createAgent, describeStop, type Model, tool } from "haltwise";
import { anthropic } from "haltwise/anthropic";
import { openai, openaiCompatible } from "haltwise/openai";
import * as z from "zod";

const { env } = process;

/** The settings under one prefix, such as ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL and ANTHROPIC_MODEL. */
const settings = (prefix: string, model = "") => ({
  apiKey: env[`${prefix}_API_KEY`],
  baseURL: env[`${prefix}_BASE_URL`] ?? "",
  model: env[`${prefix}_MODEL`] || model,
  maxTokens: 4000,
});

const models: Model[] = [];
if (env.ANTHROPIC_API_KEY) {
  const thinking = { type: "adaptive", display: "summarized" } as const;
  models.push(anthropic({ ...settings("ANTHROPIC", "claude-sonnet-5-6"), thinking, effort: "high" }));
}
if (env.OPENAI_API_KEY) {
  models.push(
    openai({ ...settings("OPENAI", "gpt-6-sol"), reasoning: { effort: "medium", summary: "auto" } }),
  );
}
if (env.COMPATIBLE_BASE_URL) models.push(openaiCompatible(settings("COMPATIBLE")));

const onError = (): void => {};
const stock = tool({
  name: "stock",
  description: "Count the units of a part in the warehouse",
  input: z.object({ part: z.string() }),
  run: () => ({ units: 731 }),
});
const QUESTION = "How many bolts are in the warehouse?";

/** Each throws if it fails, and gives a reason if it could prove nothing. */
const checks: Record<string, (model: Model) => Promise<string | undefined>> = {
  async "a tool call"(model) {
    const { calls, answer } = await createAgent({ model, tools: [stock], onError }).run(QUESTION);
    assert.equal(calls[0]?.status, "done");
    assert.match(answer ?? "", /731/);
  },

  async "deny with stop, then a new message"(model) {
    const thread = createAgent({ model, tools: [stock], permissions: [], onError }).thread();
    const [prompt] = (await thread.send(QUESTION)).prompts;
    assert.ok(prompt, thread.state.stopped ? describeStop(thread.state.stopped) : "No prompt opened.");
    const denied = await thread.answer(prompt.call.id, { type: "deny", stop: true });
    assert.deepEqual(
      [denied.stopped?.by, denied.turns, denied.calls[0]?.status],
      ["permission", 1, "denied"],
    );
    assert.deepEqual((await thread.send("Never mind. Say goodbye.")).stopped, { by: "reply" });
  },

  async "structured output"(model) {
    const output = z.array(z.object({ city: z.string().min(1) })).length(1);
    const { answer } = await createAgent({ model, output, onError }).run("List the capital of France.");
    assert.match(answer?.[0]?.city ?? "", /Paris/);
  },

  async "a second turn with thinking"(model) {
    const agent = createAgent({ model, tools: [stock], onError });
    const { messages } = await agent.run("Is the number of bolts in the warehouse prime? Think it through.");
    assert.deepEqual((await agent.run("And that number plus two?", { messages })).stopped, { by: "reply" });
    const thought = messages.some(({ parts }) =>
      parts.some((part) => part.type === "reasoning" && part.replay),
    );
    return thought ? undefined : "the model did not think";
  },
};

if (!models.length) {
  console.error(
    "Nothing was run. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, or COMPATIBLE_BASE_URL and COMPATIBLE_MODEL.",
  );
  process.exitCode = 1;
}
for (const model of models) {
  console.log(`${model.provider}: ${model.id}`);
  for (const [name, check] of Object.entries(checks)) {
    try {
      const doubt = await check(model);
      console.log(doubt ? `  unproven  ${name}: ${doubt}` : `  passed    ${name}`);
    } catch (error) {
      console.log(`  FAILED    ${name}: ${error instanceof Error ? error.message : error}`);
      process.exitCode = 1;
    }
  }
}
