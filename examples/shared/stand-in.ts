import type { AnthropicRequestBody, ScriptedReply } from "haltwise/testing";

/** A script in place of a model. It asks to announce whatever the person last said, and reports the result. */
export function standIn({ messages }: AnthropicRequestBody): Exclude<ScriptedReply, string | Error> {
  const last = messages.at(-1)?.content.at(-1);
  if (last?.type === "tool_result") return { text: ["[stand-in] ", `The tool said: ${last.content}`] };
  const text = last?.type === "text" ? last.text : "";
  return { text: ["[stand-in] ", "I will ", "post that."], calls: [{ name: "announce", input: { text } }] };
}
