// Stands in for Anthropic's API and for the team's channel, so that the examples run with no key.
import { serve } from "@hono/node-server";
import { fakeAnthropic } from "haltwise/testing";
import { standIn } from "./stand-in.ts";

const api = fakeAnthropic(standIn, { delayMs: 100 });

async function fetch(request: Request): Promise<Response> {
  if (new URL(request.url).pathname !== "/channel") return api.fetch(request);
  console.log(`The channel got: ${await request.text()}`);
  return new Response(null, { status: 204 });
}

serve({ fetch, hostname: "127.0.0.1", port: 8788 }, () => console.log("The stand-ins are on port 8788."));
