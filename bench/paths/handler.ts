// Holds 500 streaming threads on one handler, ten times over, and prints the heap after each round.
// Then times how long a page takes to open a long thread, and to have one message answered in it.
// Run: npx tsx --expose-gc --conditions=haltwise-source bench/paths/handler.ts
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { createAgent, type Model, memoryStore, remoteAgent } from "haltwise";
import { createHandler, threadKey } from "haltwise/server";

const THREADS = 500;
const ROUNDS = 10;
const DELTAS = Array.from({ length: 200 }, (_, index) => `word${index} `);
const ANSWER = DELTAS.join("");

function heapMb(): number {
  if (!globalThis.gc) throw new Error("Run this with --expose-gc.");
  globalThis.gc();
  return process.memoryUsage().heapUsed / 1e6;
}

let halfway: (() => void)[] = [];
let peakMb = 0;

/** Every reply waits at its middle for all the others, so all the threads are streaming at once. */
const meet = (): Promise<void> =>
  new Promise((resolve) => {
    if (halfway.push(resolve) < THREADS) return;
    peakMb = heapMb();
    for (const go of halfway) go();
    halfway = [];
  });

const model: Model = {
  provider: "bench",
  id: "bench",
  async respond(_, stream) {
    for (const [index, delta] of DELTAS.entries()) {
      await (index === DELTAS.length / 2 ? meet() : new Promise(setImmediate));
      stream.text(delta);
    }
    return { parts: [{ type: "text", text: ANSWER }], end: "done" };
  },
};

const store = memoryStore();
const handle = createHandler({ agent: createAgent({ model }), store, authorize: () => ({ owner: "bench" }) });
const agent = remoteAgent({
  url: "http://bench.test/agent",
  fetch: (url, init) => handle(new Request(url, init)),
});

async function converse(id: string): Promise<void> {
  const thread = agent.thread({ id });
  let heard = "";
  thread.subscribe((_, event) => {
    if (event.type === "text") heard += event.delta;
  });
  const { answer } = await thread.send("Go");
  if (answer !== ANSWER || heard !== ANSWER) throw new Error(`Thread ${id} got a wrong answer.`);
  // Straight from the store, so that the heap shows whatever the handler itself has kept.
  await store.delete(threadKey("bench", id));
}

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`);
console.log(`${THREADS} threads of ${DELTAS.length} deltas a round, with their clients, in one process`);
const rows = [];
for (let round = 1; round <= ROUNDS; round++) {
  const before = process.cpuUsage();
  await Promise.all(Array.from({ length: THREADS }, (_, index) => converse(`${round}-${index}`)));
  const { user, system } = process.cpuUsage(before);
  // Node lets go of a Request and its streams in finalizers, which run after a collection.
  heapMb();
  await sleep(20);
  rows.push({
    round,
    "cpu ms": Math.round((user + system) / 1000),
    "heap MB, streaming": Number(peakMb.toFixed(1)),
    "heap MB, after": Number(heapMb().toFixed(1)),
  });
}
console.table(rows);

async function medianMs(work: () => Promise<unknown>): Promise<number> {
  const times = [];
  for (let round = 0; round < 9; round++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return Number(times.sort((a, b) => a - b)[4]?.toFixed(1));
}

const brief = createAgent({
  model: {
    ...model,
    respond: async () => ({ parts: [{ type: "text", text: "It is booked." }], end: "done" }),
  },
});
const handleBrief = createHandler({ agent: brief, store, authorize: () => ({ owner: "bench" }) });
const page = remoteAgent({
  url: "http://bench.test/agent",
  fetch: (url, init) => handleBrief(new Request(url, init)),
});
const key = threadKey("bench", "long");
const writer = brief.thread({ id: key, store });
const timings = [];
for (const events of [2_500, 5_000, 10_000, 20_000]) {
  while (!(await store.load(key, events - 1)).length) await writer.send("Book it");
  const openMs = await medianMs(() => page.thread({ id: "long" }).ready);
  const thread = page.thread({ id: "long" });
  await thread.ready;
  if (thread.state.messages.length !== writer.state.messages.length)
    throw new Error("It did not open whole.");
  timings.push({ events, "open ms": openMs, "send ms": await medianMs(() => thread.send("Book it")) });
}
console.table(timings);
