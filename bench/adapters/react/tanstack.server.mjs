import { chat, toServerSentEventsResponse } from "@tanstack/ai";
import { settings } from "../tanstack.mjs";

export const respond = (config, prompt) =>
  toServerSentEventsResponse(chat({ ...settings(config), messages: [{ role: "user", content: prompt }] }));
