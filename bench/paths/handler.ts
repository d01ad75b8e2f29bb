// Holds 500 streaming threads on one handler, ten times over, and prints the heap after each round.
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
