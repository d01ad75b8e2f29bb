import { useChat } from "@ai-sdk/react";
import { DirectChatTransport, ToolLoopAgent } from "ai";
import { useState } from "react";
import { settings } from "../vercel.mjs";

export function useAgent(config) {
  const [transport] = useState(() => new DirectChatTransport({ agent: new ToolLoopAgent(settings(config)) }));
  return useChat({ transport });
}
