import { chat, maxIterations, toolDefinition } from "@tanstack/ai";
import { createAnthropicChat } from "@tanstack/ai-anthropic";

export const settings = ({ fetch, baseURL, apiKey, model, maxTokens, maxTurns, system, tools }) => ({
  adapter: createAnthropicChat(model, apiKey, { fetch, baseURL, dangerouslyAllowBrowser: true }),
  systemPrompts: [system],
  modelOptions: { max_tokens: maxTokens },
  agentLoopStrategy: maxIterations(maxTurns),
  threadId: "thread",
  tools: tools.map((t) =>
    toolDefinition({ name: t.name, description: t.description, inputSchema: t.schema }).server(t.execute),
  ),
});

export function createAgent(config) {
  const options = settings(config);
  return async (prompt, onText) => {
    for await (const event of chat({ ...options, messages: [{ role: "user", content: prompt }] })) {
      if (event.type === "TEXT_MESSAGE_CONTENT") onText(event.delta);
      else if (event.type === "RUN_ERROR") throw new Error(event.message);
    }
  };
}
