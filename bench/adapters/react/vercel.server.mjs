import { streamText } from "ai";
import { settings } from "../vercel.mjs";

export const respond = (config, prompt) =>
  streamText({ ...settings(config), prompt }).toUIMessageStreamResponse();
