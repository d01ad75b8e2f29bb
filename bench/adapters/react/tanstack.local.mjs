import { chat } from "@tanstack/ai";
import { stream, useChat } from "@tanstack/ai-react";
import { useState } from "react";
import { settings } from "../tanstack.mjs";

export function useAgent(config) {
  const [connection] = useState(() => {
    const options = settings(config);
    return stream((messages) => chat({ ...options, messages }));
  });
  return useChat({ threadId: "thread", connection });
}
