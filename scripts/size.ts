// Bundles the smallest application of each kind, and fails if one passes its budget.
// With --files, it also lists what each bundle is made of.
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const AGENT = 'export { createAgent, tool } from "haltwise"; export { anthropic } from "haltwise/anthropic";';
const CLIENT = 'export { remoteAgent } from "haltwise";';
const HOOK = 'export { useAgentRun } from "haltwise/react";';

/** In bytes, minified and gzipped, without React and zod. Lower a budget whenever its bundle shrinks. */
const BUNDLES = [
  { name: "An agent with Anthropic", entry: AGENT, budget: 28_800, goal: 20_000 },
  { name: "The same with useAgentRun", entry: AGENT + HOOK, budget: 30_000, goal: 22_000 },
  { name: "remoteAgent with useAgentRun", entry: CLIENT + HOOK, budget: 9_000, goal: 8_000 },
];

const kB = (bytes: number): string => `${(bytes / 1000).toFixed(2)} kB`;

for (const { name, entry, budget, goal } of BUNDLES) {
  const { outputFiles, metafile } = await build({
    stdin: { contents: entry, resolveDir: fileURLToPath(new URL("..", import.meta.url)) },
    conditions: ["haltwise-source"],
    external: ["react", "zod"],
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const size = gzipSync(outputFiles.map(({ text }) => text).join(""), { level: 9 }).length;
  console.log(`${name}: ${kB(size)} (budget ${kB(budget)}${size > goal ? `, goal ${kB(goal)}` : ""})`);
  if (size > budget) {
    console.error(`  That is ${size - budget} bytes past its budget. See why: npm run size -- --files`);
    process.exitCode = 1;
  }
  if (!process.argv.includes("--files")) continue;
  const files = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.entries(inputs));
  for (const [file, { bytesInOutput }] of files.sort(([, a], [, b]) => b.bytesInOutput - a.bytesInOutput)) {
    if (bytesInOutput) console.log(`  ${kB(bytesInOutput)} before gzip  ${file}`);
  }
}
