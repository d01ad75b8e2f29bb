import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { ROOT } from "./bundle.mjs";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const HEADERS = {
  "content-security-policy": "connect-src 'none'", // Only the fake fetch works.
  "cross-origin-opener-policy": "same-origin", // These two give precise clocks and Atomics.wait.
  "cross-origin-embedder-policy": "require-corp",
};

/** Calls `use` with a blank page in a fresh Chromium. The page can import from /lib and /build. */
export async function withPage(use) {
  const executablePath = process.env.PATH.split(delimiter)
    .map((dir) => join(dir, "chromium"))
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH");
  const server = createServer(({ url }, response) => {
    const file = /^\/(lib|build)\/[\w.-]+\.mjs$/.test(url) && join(ROOT, url);
    if (file && existsSync(file))
      response.writeHead(200, { ...HEADERS, "content-type": "text/javascript" }).end(readFileSync(file));
    else
      response
        .writeHead(url === "/" ? 200 : 404, { ...HEADERS, "content-type": "text/html" })
        .end("<!doctype html><body>");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    return await use(page, browser);
  } finally {
    await browser.close();
    server.close();
  }
}
