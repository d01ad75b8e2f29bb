import { expect, test } from "vitest";
import type * as PageScript from "./programs/page.ts";
import { describe } from "./programs/scenario.ts";
import { clientOf, RUNTIMES, startServer } from "./rig/runtimes.ts";
import { openSite } from "./rig/site.ts";
import { createWorld, type World } from "./rig/world.ts";

const IDS = Array.from({ length: 1_000 }, (_, index) => `t${index}`);
const TIMEOUT_MS = 600_000;

/** Ten at a time. */
async function forEachThread<T>(work: (id: string) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let at = 0; at < IDS.length; at += 10)
    results.push(...(await Promise.all(IDS.slice(at, at + 10).map(work))));
  return results;
}

/** Each racer has a world of its own, which shows who won. */
function expectEachRanOnce(worlds: World[], threads: ReturnType<typeof describe>[]): void {
  expect(worlds.flatMap(({ posted }) => posted).sort()).toEqual(IDS.toSorted());
  expect(worlds.flatMap(({ api }) => api.requests)).toHaveLength(2 * IDS.length);
  expect(threads).toMatchObject(IDS.map(() => ({ stoppedBy: "reply", calls: ["done"] })));
  const wins = worlds.map(({ posted }) => posted.length);
  console.log(`Wins: ${wins.join(" and ")}`);
  expect(Math.min(...wins), "the wins of the slower racer").toBeGreaterThan(0);
}

test("two processes on one Postgres race 1,000 approvals, and each tool runs once", {
  timeout: TIMEOUT_MS,
}, async () => {
  const launch = await RUNTIMES.node();
  const worlds = [createWorld(), createWorld()];
  const servers = [];
  for (const world of worlds) servers.push(await startServer(launch, world));
  const clients = servers.map((server) => clientOf(server));
  const anyClient = (id: string) => clients[Number(id.slice(1)) % 2] as (typeof clients)[number];

  await forEachThread((id) => anyClient(id).thread({ id }).send(id));
  await forEachThread((id) => {
    const threads = clients.reverse().map((client) => client.thread({ id }));
    return Promise.all(threads.map((thread) => thread.answer("call_0", { type: "allow" })));
  });

  const threads = await forEachThread(async (id) => {
    const thread = anyClient(id).thread({ id });
    await thread.ready;
    return describe(thread);
  });
  expectEachRanOnce(worlds, threads);
  expect(await anyClient("t0").list()).toHaveLength(IDS.length);
  for (const server of servers) expect(server.output()).not.toMatch(/error/i);
});

test("two tabs on one IndexedDB race 1,000 approvals, and each tool runs once", {
  timeout: TIMEOUT_MS,
}, async () => {
  const worlds = [createWorld(), createWorld()];
  let releaseFirst: (() => void) | undefined;
  async function barrier(): Promise<Response> {
    const release = releaseFirst;
    releaseFirst = undefined;
    if (release) release();
    else await new Promise<void>((resolve) => (releaseFirst = resolve));
    return new Response(null, { status: 204 });
  }
  const site = await openSite<typeof PageScript>("e2e/programs/page.ts", (request) =>
    request.url.endsWith("/barrier")
      ? barrier()
      : (worlds[Number(request.headers.get("x-tab"))] as World).fetch(request),
  );
  const [first, second] = [await site.openTab(), await site.openTab()];
  await first.page.setExtraHTTPHeaders({ "x-tab": "0" });
  await second.page.setExtraHTTPHeaders({ "x-tab": "1" });

  await forEachThread((id) => first.call("openPrompt", id));
  await Promise.all([first, second].map((tab) => tab.call("raceToApprove", IDS)));

  expectEachRanOnce(worlds, await second.call("look", IDS));
  expect(site.problems).toEqual([]);
});
