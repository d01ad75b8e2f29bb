import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { serve as listen } from "@hono/node-server";
import { defer } from "./clean-up.ts";

/** Serves `fetch` on loopback for the length of the test, and gives its origin. */
export async function serve(fetch: (request: Request) => Response | Promise<Response>): Promise<string> {
  const server = listen({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false }) as Server;
  await once(server, "listening");
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
