import { writeFileSync } from "node:fs";
import { bundle, entries } from "../lib/bundle.mjs";
import { firstRun } from "../lib/first-run.mjs";

// The browser bundle of the size workload, zod included. Start-up of the runtime itself is not counted.
export const cases = { node: "node", chromium: "chromium" };

const file = (contestant) => new URL(`../build/${contestant}.agent.mjs`, import.meta.url);

export async function prepare(contestant) {
  writeFileSync(file(contestant), (await bundle(entries.agent(contestant))).code);
}

export async function measure(contestant, runtime) {
  if (runtime === "node") return firstRun(file(contestant).href);
  const { withPage } = await import("../lib/browser.mjs");
  return withPage((page) =>
    page.evaluate(
      async (url) => (await import("/lib/first-run.mjs")).firstRun(url),
      `/build/${contestant}.agent.mjs`,
    ),
  );
}
