import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createMcpHandler, McpServer, Server } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";

/** A client of a real server on loopback. `era` is the protocol's: "legacy" has a handshake, and "auto" has none. */
export async function connect(makeServer, { era = "auto", fetch } = {}) {
  const handler = createMcpHandler(makeServer);
  const bodies = [];
  const http = serve({
    hostname: "127.0.0.1",
    port: 0,
    overrideGlobalObjects: false,
    async fetch(request) {
      bodies.push(await request.clone().text());
      return handler.fetch(request);
    },
  });
  await once(http, "listening");
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: era } });
  const url = new URL(`http://127.0.0.1:${http.address().port}/mcp`);
  await client.connect(new StreamableHTTPClientTransport(url, { fetch }));
  onTestFinished(async () => {
    await client.close();
    http.closeAllConnections();
    http.close();
  });
  return { client, bodies, http };
}

/** A server of tools given as `{ name: run }` or `{ name: [config, run] }`. */
export const serving =
  (tools, name = "server") =>
  () => {
    const server = new McpServer({ name, version: "1" });
    for (const [name, tool] of Object.entries(tools))
      server.registerTool(name, ...(Array.isArray(tool) ? tool : [{}, tool]));
    return server;
  };

/** A server that lists what it is given, a page at a time, and checks nothing. */
export const listing =
  (pages, call = ({ name }) => says(`${name} ran`)) =>
  () => {
    const server = new Server({ name: "server", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", ({ params }) => {
      const page = Number(params?.cursor ?? 0);
      const tools = pages[page].map((tool) => ({
        inputSchema: { type: "object" },
        ...(typeof tool === "string" ? { name: tool } : tool),
      }));
      return { tools, ...(page + 1 < pages.length && { nextCursor: String(page + 1) }) };
    });
    server.setRequestHandler("tools/call", ({ params }) => call(params));
    return server;
  };

export const says = (text) => ({ content: [{ type: "text", text }] });
