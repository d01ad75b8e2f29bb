import { getRequestListener } from "@hono/node-server";
import type { Plugin } from "vite";

/** Serves api.ts under /api on the dev server. */
export const demoApi = (): Plugin => ({
  name: "demo-api",
  configureServer(server) {
    // Vite loads the module, so that "haltwise" is the source and the YAML file can be imported.
    const listener = getRequestListener(
      async (request) => (await server.ssrLoadModule("/server/api.ts")).default(request),
      { overrideGlobalObjects: false },
    );
    server.middlewares.use((request, response, next) =>
      request.url?.startsWith("/api/") ? listener(request, response) : next(),
    );
  },
});
