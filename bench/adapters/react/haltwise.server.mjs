import { memoryStore } from "haltwise";
import { createHandler } from "haltwise/server";
import { agentOf } from "../haltwise.mjs";

export function respond(config, prompt) {
  const handle = createHandler({
    agent: agentOf(config),
    store: memoryStore(),
    authorize: () => ({ owner: "bench" }),
  });
  const body = JSON.stringify({ type: "send", input: prompt });
  return handle(
    new Request("http://localhost/chat/t?after=0", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
    }),
  );
}
