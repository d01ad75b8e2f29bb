import type { AnthropicRequestBody, ScriptedReply } from "haltwise/testing";

/** A script in place of a model. Whatever is asked, it reads the sheet, totals B1 to B3, and reads it back. */
export function standIn({ messages }: AnthropicRequestBody): ScriptedReply {
  const results = messages.at(-1)?.content.filter((block) => block.type === "tool_result") ?? [];
  const last = messages.at(-1)?.content.at(-1);
  if (last?.type !== "tool_result")
    return { text: "[stand-in] Let me look.", calls: [{ name: "read_sheet" }] };

  const cells: Record<string, string> = JSON.parse(String(last.content));
  if (results.length > 1) return `[stand-in] B4 now holds ${cells.B4}.`;
  const total = [cells.B1, cells.B2, cells.B3].reduce((sum, value) => sum + (Number(value) || 0), 0);
  return {
    calls: [{ name: "set_cell", input: { cell: "B4", value: String(total) } }, { name: "read_sheet" }],
  };
}
