// The floor for anything built on the official client: a hand loop over its raw event stream.
import Anthropic from "@anthropic-ai/sdk";
import * as z from "zod";

export function createAgent({ fetch, baseURL, apiKey, model, maxTokens, system, tools }) {
  const client = new Anthropic({
    fetch,
    baseURL,
    apiKey,
    openTelemetry: false,
    dangerouslyAllowBrowser: true,
  });
  const declared = tools.map((t) => ({
    name: t.name,
    description: t.description,
    input_schema: z.toJSONSchema(t.schema),
  }));
  return async (prompt, onText) => {
    const messages = [{ role: "user", content: prompt }];
    for (;;) {
      const content = [];
      let json = "";
      for await (const event of await client.messages.create({
        model,
        max_tokens: maxTokens,
        system,
        tools: declared,
        messages,
        stream: true,
      })) {
        if (event.type === "content_block_start") content.push(event.content_block);
        else if (event.delta?.type === "input_json_delta") json += event.delta.partial_json;
        else if (event.delta?.type === "text_delta") {
          content[event.index].text += event.delta.text;
          onText(event.delta.text);
        } else if (event.type === "content_block_stop" && json) {
          content[event.index].input = JSON.parse(json);
          json = "";
        }
      }
      const results = [];
      for (const call of content) {
        if (call.type !== "tool_use") continue;
        const tool = tools.find((t) => t.name === call.name);
        results.push({
          type: "tool_result",
          tool_use_id: call.id,
          content: await tool.execute(tool.schema.parse(call.input)),
        });
      }
      if (!results.length) return;
      messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
  };
}
