// How long a stored thread takes to open and to add to, by its size. It needs `npm install` in bench/, and what
// `npm run test:e2e` installs. Run: npx tsx --conditions=haltwise-source bench/paths/stores.ts
import { memoryStore } from "haltwise";
import { sqlStore } from "haltwise/server";
import { cleanUp } from "../../e2e/rig/clean-up.ts";
import { startPostgres } from "../../e2e/rig/postgres.ts";
import { openSite } from "../../e2e/rig/site.ts";
import { sqlite } from "../../packages/runtime/test/stores/rigs.ts";
import { printHead, printRow } from "./measure.ts";
import { SIZES, type Timing, type timeIndexedDb, timeStore } from "./open-thread.ts";

const STORES: Record<string, () => Promise<Timing[]>> = {
  "`memoryStore`": () => timeStore(memoryStore()),
  "`sqlStore`, SQLite in WebAssembly": () => timeStore(sqlStore(sqlite())),
  async "`sqlStore`, Postgres on loopback"() {
    const { pool } = await startPostgres();
    return timeStore(sqlStore(async (sql, params) => (await pool.query(sql, params)).rows));
  },
  async "`indexedDbStore`, Chromium"() {
    const site = await openSite<{ timeIndexedDb: typeof timeIndexedDb }>("bench/paths/open-thread.ts");
    return (await site.openTab()).call("timeIndexedDb");
  },
};

const results: [string, Timing[]][] = [];
for (const [name, measure] of Object.entries(STORES)) results.push([name, await measure().finally(cleanUp)]);

function printTable(title: string, show: (timing: Timing) => string): void {
  printHead(title, ...SIZES.map((size) => size.toLocaleString("en")));
  for (const [name, timings] of results) printRow(name, ...timings.map(show));
  console.log();
}

printTable("Opening, by events", ({ open }) => `${open.toFixed(0)} ms`);
printTable("One save, by events", ({ save }) => `${(save * 1000).toFixed(0)} µs`);
