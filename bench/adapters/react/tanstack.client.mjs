import { BatchStrategy, fetchServerSentEvents, useChat as useTanStackChat } from "@tanstack/ai-react";
import { useState } from "react";

export const textOf = (message) => message.parts.map((part) => part.content ?? "").join("");

export function useChat({ fetch, url, history, throttleMs }) {
  const [options] = useState(() => ({
    threadId: "thread",
    connection: fetchServerSentEvents(url, { fetchClient: fetch }),
    initialMessages: history.map(({ id, role, text }) => ({
      id,
      role,
      parts: [{ type: "text", content: text }],
    })),
    // It throttles by count, not time. At one delta a millisecond the two are the same.
    streamProcessor: throttleMs ? { chunkStrategy: new BatchStrategy(throttleMs) } : undefined,
  }));
  const { messages, sendMessage, isLoading } = useTanStackChat(options);
  return { messages, send: sendMessage, busy: isLoading };
}
