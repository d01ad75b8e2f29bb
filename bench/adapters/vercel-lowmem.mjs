// Vercel's experimental single-consumer variant of streamText.
import { experimental_streamTextLowMemory as streamText } from "ai";
import { settings } from "./vercel.mjs";

export function createAgent(config) {
  const options = settings(config);
  return async (prompt, onText) => {
    for await (const part of streamText({ ...options, prompt }).stream) {
      if (part.type === "text-delta") onText(part.text);
      else if (part.type === "error") throw part.error;
    }
  };
}
