// How long a stored thread takes to open, by its size. It needs `npm install` in bench/, and what
// `npm run test:e2e` installs. Run: npx tsx --conditions=haltwise-source bench/paths/stores.ts
import { memoryStore } from "haltwise";
import { sqlStore } from "haltwise/server";
import { cleanUp } from "../../e2e/rig/clean-up.ts";
import { startPostgres } from "../../e2e/rig/postgres.ts";
import { openSite } from "../../e2e/rig/site.ts";
import { sqlite } from "../../packages/runtime/test/stores/rigs.ts";
import { SIZES, type timeIndexedDb, timeOpening } from "./open-thread.ts";

const STORES: Record<string, () => Promise<number[]>> = {
  "`memoryStore`": () => timeOpening(memoryStore()),
  "`sqlStore`, SQLite in WebAssembly": () => timeOpening(sqlStore(sqlite())),
  async "`sqlStore`, Postgres on loopback"() {
    const { pool } = await startPostgres();
    return timeOpening(sqlStore(async (sql, params) => (await pool.query(sql, params)).rows));
  },
  async "`indexedDbStore`, Chromium"() {
    const site = await openSite<{ timeIndexedDb: typeof timeIndexedDb }>("bench/paths/open-thread.ts");
    return (await site.openTab()).call("timeIndexedDb");
  },
};

const printRow = (...cells: string[]): void => console.log(`| ${cells.join(" | ")} |`);

printRow("Events", ...SIZES.map((size) => size.toLocaleString("en")));
printRow("---", ...SIZES.map(() => "---:"));
for (const [name, measure] of Object.entries(STORES)) {
  const times = await measure().finally(cleanUp);
  printRow(name, ...times.map((ms) => `${ms.toFixed(0)} ms`));
}
