import { sqlStore } from "haltwise/server";
import { storeSuite } from "haltwise/testing";
import type pg from "pg";
import { expect, test } from "vitest";
import type * as PageScript from "./programs/page.ts";
import { runSuite } from "./programs/run-suite.ts";
import { startPostgres } from "./rig/postgres.ts";
import { startServer, workerd } from "./rig/runtimes.ts";
import { openSite } from "./rig/site.ts";
import { createWorld } from "./rig/world.ts";

const ALL_PASSED = storeSuite().map(() => "passed");
const EVENTS = [{ type: "end", at: 1 }] as const;

const storeOn = (database: pg.Pool | pg.PoolClient) =>
  sqlStore(async (sql, params) => (await database.query(sql, params)).rows);

test("a Durable Object's SQLite passes the store suite", async () => {
  const { origin } = await startServer(await workerd("e2e/programs/suite-worker.ts"), createWorld());
  expect(await (await fetch(origin, { method: "POST" })).json()).toEqual(ALL_PASSED);
});

test("Chromium's IndexedDB passes the store suite", async () => {
  const site = await openSite<typeof PageScript>("e2e/programs/page.ts");
  expect(await (await site.openTab()).call("suite")).toEqual(ALL_PASSED);
  expect(site.problems).toEqual([]);
});

test("Postgres passes the store suite", async () => {
  const { pool } = await startPostgres();
  const emptyStore = () => pool.query("DROP TABLE IF EXISTS haltwise_log").then(() => storeOn(pool));
  expect(await runSuite(emptyStore)).toEqual(ALL_PASSED);
});

test("many first saves at once all succeed, though Postgres lets only one create the table", async () => {
  const { pool } = await startPostgres();
  const ids = [..."abcdefghij"];
  for (let round = 0; round < 20; round++) {
    await pool.query("DROP TABLE IF EXISTS haltwise_log");
    const saved = await Promise.all(ids.map((id) => storeOn(pool).append(id, 0, EVENTS)));
    expect(saved).toEqual(ids.map(() => true));
  }
});

test.each(["append", "delete"])(
  "no row outlives a delete that overlaps an append, %s first",
  async (first) => {
    const { pool } = await startPostgres();
    await storeOn(pool).append("t", 0, EVENTS);
    const append = (database: pg.Pool | pg.PoolClient) => storeOn(database).append("t", 1, EVENTS);
    const remove = (database: pg.Pool | pg.PoolClient) => storeOn(database).delete("t");

    // An open transaction holds the first statement at the moment before it commits.
    const slow = await pool.connect();
    try {
      await slow.query("BEGIN");
      await (first === "append" ? append : remove)(slow);
      const second = (first === "append" ? remove : append)(pool);
      const waiters = async () => (await pool.query("SELECT 1 FROM pg_locks WHERE NOT granted")).rowCount;
      await expect.poll(waiters, { timeout: 30_000 }).toBe(1);
      await slow.query("COMMIT");
      expect(await second).toBeFalsy();
    } finally {
      slow.release();
    }
    expect((await pool.query("SELECT * FROM haltwise_log")).rows).toEqual([]);
  },
);

test("a read-only connection to Postgres can load and list, before and after there is a table", async () => {
  const { pool } = await startPostgres();
  const reader = await pool.connect();
  try {
    await reader.query("SET default_transaction_read_only = on");
    const read = () => Promise.all([storeOn(reader).load("t"), storeOn(reader).list()]);
    expect(await read()).toEqual([[], []]);
    await storeOn(pool).append("t", 0, EVENTS);
    expect(await read()).toEqual([EVENTS, [{ id: "t", updatedAt: 1 }]]);
  } finally {
    reader.release();
  }
});
