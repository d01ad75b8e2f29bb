// Reaches Anthropic through its official bridge to Vercel's provider, so it pays for that provider too.
import { createAnthropic } from "@ai-sdk/anthropic";
import { Agent, Runner, setTracingDisabled, tool } from "@openai/agents";
import { aisdk } from "@openai/agents-extensions/ai-sdk";

export function createAgent({ fetch, baseURL, apiKey, model, maxTokens, maxTurns, system, tools }) {
  setTracingDisabled(true);
  const runner = new Runner({ tracingDisabled: true });
  const agent = new Agent({
    name: "agent",
    instructions: system,
    model: aisdk(createAnthropic({ fetch, baseURL: `${baseURL}/v1`, apiKey })(model)),
    modelSettings: { maxTokens },
    tools: tools.map((t) =>
      tool({ name: t.name, description: t.description, parameters: t.schema, execute: t.execute }),
    ),
  });
  return async (prompt, onText) => {
    const result = await runner.run(agent, prompt, { stream: true, maxTurns });
    for await (const { data } of result) if (data?.type === "output_text_delta") onText(data.delta);
    await result.completed;
  };
}
