import { createAnthropic } from "@ai-sdk/anthropic";
import { isStepCount, streamText, tool } from "ai";

export const settings = ({ fetch, baseURL, apiKey, model, maxTokens, maxTurns, system, tools }) => ({
  model: createAnthropic({ fetch, baseURL: `${baseURL}/v1`, apiKey })(model),
  instructions: system,
  maxOutputTokens: maxTokens,
  stopWhen: isStepCount(maxTurns),
  telemetry: { isEnabled: false },
  tools: Object.fromEntries(
    tools.map((t) => [
      t.name,
      tool({ description: t.description, inputSchema: t.schema, execute: t.execute }),
    ]),
  ),
});

export function createAgent(config) {
  const options = settings(config);
  return async (prompt, onText) => {
    for await (const part of streamText({ ...options, prompt }).stream) {
      if (part.type === "text-delta") onText(part.text);
      else if (part.type === "error") throw part.error;
    }
  };
}
