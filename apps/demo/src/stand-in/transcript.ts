import type { AnthropicBlock, AnthropicRequestBody } from "haltwise/testing";

/** A call that the stand-in made earlier, as its result tells it. */
export interface PastCall {
  name: string;
  status: "done" | "denied" | "skipped" | "interrupted" | "failed";
  output?: unknown;
  /** Why it has no output. */
  reason: string;
  /** The person changed its input. */
  edited: boolean;
}

/** A message from the person, and the calls that followed it. */
export interface Exchange {
  said: string;
  calls: PastCall[];
}

const EDIT = /^The person changed the input .*\n\n/;
const NOTE = /^(?:Continue from where you left off|The interrupted call )/;

function readResult(name: string, result: Extract<AnthropicBlock, { type: "tool_result" }>): PastCall {
  const text = String(result.content).replace(EDIT, "");
  const edited = text !== result.content;
  if (!result.is_error) return { name, edited, status: "done", output: JSON.parse(text), reason: "" };
  const [opening = "", ...reason] = text.split(" Reason: ");
  const status = (["denied", "skipped", "interrupted"] as const).find((word) => opening.includes(word));
  return { name, edited, status: status ?? "failed", reason: reason.join(" ") };
}

/** Reads the messages of a request to the Anthropic API. They are all that the stand-in knows. */
export function readExchanges({ messages }: AnthropicRequestBody): Exchange[] {
  const exchanges: Exchange[] = [];
  const names = new Map<string, string>();
  for (const { role, content } of messages) {
    for (const block of content) {
      if (block.type === "tool_use") names.set(block.id, block.name);
      else if (block.type === "tool_result") {
        exchanges.at(-1)?.calls.push(readResult(names.get(block.tool_use_id) ?? "", block));
      } else if (block.type === "text" && role === "user" && !NOTE.test(block.text)) {
        exchanges.push({ said: block.text, calls: [] });
      }
    }
  }
  return exchanges;
}
