import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type LaunchOptions } from "playwright-core";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** How to start the browser named by CHROMIUM, or else the `chromium` on PATH. */
export function chromiumOptions(): LaunchOptions {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("Chromium was not found. Put `chromium` on PATH, or set CHROMIUM.");
  return { executablePath, args: QUIET };
}

export const launchChromium = (): Promise<Browser> => chromium.launch(chromiumOptions());
