import { defineConfig } from "vite";

export default defineConfig({
  server: { proxy: { "/agent": `http://127.0.0.1:${process.env.WORKER_PORT ?? 8787}` } },
});
