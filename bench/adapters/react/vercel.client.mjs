import { useChat as useVercelChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";
import { useState } from "react";

export const textOf = (message) => message.parts.map((part) => part.text ?? "").join("");

export function useChat({ fetch, url, history, throttleMs }) {
  const [options] = useState(() => ({
    transport: new DefaultChatTransport({ api: url, fetch }),
    messages: history.map(({ id, role, text }) => ({ id, role, parts: [{ type: "text", text }] })),
    throttle: throttleMs,
  }));
  const { messages, sendMessage, status } = useVercelChat(options);
  return { messages, send: (text) => sendMessage({ text }), busy: status !== "ready" };
}
