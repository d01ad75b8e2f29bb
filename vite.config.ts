import react from "@vitejs/plugin-react";
import { defaultClientConditions, defaultServerConditions } from "vite";
import { defineConfig } from "vitest/config";
import { demoApi } from "./apps/demo/server/plugin.ts";

export default defineConfig({
  root: "apps/demo",
  plugins: [react(), demoApi()],
  // By default Vite lets a page on any other localhost port read its responses.
  server: { cors: false },
  resolve: { conditions: ["haltwise-source", ...defaultClientConditions] },
  // Vitest hands these to Node, which cannot load the builds that some packages offer under "module".
  ssr: {
    resolve: {
      conditions: ["haltwise-source", ...defaultServerConditions.filter((name) => name !== "module")],
    },
  },
  test: {
    root: import.meta.dirname,
    include: ["{packages,apps,examples,scripts}/**/*.test.{ts,tsx}"],
    testTimeout: 60_000,
  },
});
