import type { AnthropicRequestBody } from "haltwise/testing";

/** A script in place of a model. It takes the first line for the merchant, and looks for "4.50 EUR". */
export function standIn({ messages }: AnthropicRequestBody): string {
  const block = messages[0]?.content[0];
  const text = block?.type === "text" ? block.text : "";
  const [, total, currency] = text.match(/(\d+\.\d\d) ([A-Z]{3})/) ?? [];
  return JSON.stringify({ merchant: `[stand-in] ${text.split("\n")[0]}`, total: Number(total), currency });
}
