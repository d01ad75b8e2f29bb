import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";

// `thread: false` sends the full history every turn, as the others do. sdk-threads is the default mode.
export function createAgent(
  { fetch, baseURL, apiKey, model, maxTokens, maxTurns, system, tools },
  mode = { thread: false },
) {
  const client = new Anthropic({
    fetch,
    baseURL,
    apiKey,
    openTelemetry: false,
    dangerouslyAllowBrowser: true,
  });
  const runnable = tools.map((t) =>
    betaZodTool({ name: t.name, description: t.description, inputSchema: t.schema, run: t.execute }),
  );
  return async (prompt, onText) => {
    const runner = client.beta.messages.toolRunner({
      model,
      system,
      max_tokens: maxTokens,
      max_iterations: maxTurns,
      tools: runnable,
      stream: true,
      ...mode,
      messages: [{ role: "user", content: prompt }],
    });
    for await (const stream of runner) await stream.on("text", onText).done();
  };
}
