import { Agent, NullConversationManager, tool } from "@strands-agents/sdk";
import { AnthropicModel } from "@strands-agents/sdk/models/anthropic";

export function createAgent({ fetch, baseURL, apiKey, model, maxTokens, system, tools }) {
  const clientConfig = { fetch, baseURL, openTelemetry: false, dangerouslyAllowBrowser: true };
  const options = {
    model: new AnthropicModel({ apiKey, modelId: model, maxTokens, clientConfig }),
    systemPrompt: system,
    printer: false,
    tools: tools.map((t) =>
      tool({ name: t.name, description: t.description, inputSchema: t.schema, callback: t.execute }),
    ),
  };
  return async (prompt, onText) => {
    // An Agent is one conversation. Its default manager keeps only 40 messages, which would be less work.
    const agent = new Agent({ ...options, conversationManager: new NullConversationManager() });
    for await (const { type, event } of agent.stream(prompt)) {
      if (type === "modelStreamUpdateEvent" && event.delta?.type === "textDelta") onText(event.delta.text);
    }
  };
}
