import react from "@vitejs/plugin-react";
import { defaultClientConditions, defaultServerConditions } from "vite";
import { defineConfig } from "vitest/config";

export default defineConfig({
  root: "apps/demo",
  plugins: [react()],
  resolve: { conditions: ["haltwise-source", ...defaultClientConditions] },
  ssr: { resolve: { conditions: ["haltwise-source", ...defaultServerConditions] } },
  test: {
    root: import.meta.dirname,
    include: ["{packages,apps,examples,scripts}/**/*.test.{ts,tsx}"],
    testTimeout: 60_000,
  },
});
