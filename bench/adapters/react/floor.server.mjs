import { createAgent } from "../floor.mjs";

export async function respond(config, prompt) {
  let body = "";
  await createAgent(config)(prompt, (delta) => (body += `data: ${JSON.stringify(delta)}\n\n`));
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
