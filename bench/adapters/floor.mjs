// The physical floor: no retries, no errors, no hooks, no abort.
import * as z from "zod";

export function createAgent({ fetch, baseURL, apiKey, model, maxTokens, system, tools }) {
  const declared = tools.map((t) => ({
    name: t.name,
    description: t.description,
    input_schema: z.toJSONSchema(t.schema),
  }));
  const headers = {
    "content-type": "application/json",
    "x-api-key": apiKey,
    "anthropic-version": "2023-06-01",
  };
  return async (prompt, onText) => {
    const messages = [{ role: "user", content: prompt }];
    for (;;) {
      const body = JSON.stringify({
        model,
        max_tokens: maxTokens,
        system,
        tools: declared,
        messages,
        stream: true,
      });
      const reader = (
        await fetch(`${baseURL}/v1/messages`, { method: "POST", headers, body })
      ).body.getReader();
      const decoder = new TextDecoder();
      const content = [];
      let rest = "";
      let json = "";
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        const lines = (rest + decoder.decode(chunk.value, { stream: true })).split("\n");
        rest = lines.pop();
        for (const line of lines) {
          if (!line.startsWith("data: ")) continue;
          const event = JSON.parse(line.slice(6));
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
