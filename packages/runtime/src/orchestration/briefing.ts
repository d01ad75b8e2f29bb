import { nanoid } from "nanoid/non-secure";
import { type Message, type Part, textOf } from "../thread/message.ts";
import { innerOf, type ThreadState } from "../thread/state.ts";

/**
 * What a node is told when it starts: the conversation since its last start, then what was handed to it.
 * Of other agents' words it gets all if `overhears`, and otherwise only the answers that the person got.
 */
export function briefing(state: ThreadState, name: string, overhears: boolean): Message | undefined {
  const node = innerOf(state, name);
  const known = new Set(node?.messages.map(({ id }) => id));
  const news = state.messages.slice(node?.memory.heard ?? 0);
  const said = news.flatMap((message, at): readonly Part[] => {
    if (known.has(message.id)) return [];
    if (message.role === "user") return message.parts;
    const text = textOf(message);
    if (!/\S/.test(text) || !(overhears || news[at + 1]?.role === "user")) return [];
    return [{ type: "text", text: `Said earlier by "${message.agent ?? "assistant"}":\n${text}` }];
  });
  const handed = state.memory.handovers.flatMap(({ to, from, text }): Part[] =>
    to === name && text !== undefined ? [{ type: "text", text: `From "${from}":\n${text}` }] : [],
  );
  const parts = [...said, ...handed];
  return parts.length ? { id: nanoid(), role: "user", parts } : undefined;
}
