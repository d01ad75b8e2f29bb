import { getHeapStatistics } from "node:v8";
import { calls, scenario } from "../lib/scenario.mjs";
import { words } from "../lib/wire.mjs";

export const cases = { "500 runs of 5 turns": { runs: 500, turns: 5 } };

const heapMB = () => getHeapStatistics().used_heap_size / 1e6;

export async function measure(contestant, { runs, turns }) {
  let onRequest;
  const { once, time } = await scenario(contestant, {
    calls: calls(turns - 1),
    deltas: words(10),
    runs,
    onRequest: (turn) => onRequest?.(turn),
  });
  gc();
  const idle = heapMB();

  // Live heap: hold every run at its last request, then collect. This pass is not timed.
  const allWaiting = Promise.withResolvers();
  let waiting = 0;
  let live;
  onRequest = (turn) => {
    if (turn < turns - 1) return;
    if (++waiting === runs) {
      gc();
      live = heapMB();
      allWaiting.resolve();
    }
    return allWaiting.promise;
  };
  await once();

  // Peak heap: sampled at every request, garbage included.
  let peak = 0;
  onRequest = () => {
    peak = Math.max(peak, heapMB());
  };
  gc();
  const { wall, cpu } = await time();
  return { "wall ms": wall, "cpu ms": cpu, "peak heap MB": peak - idle, "live heap MB": live - idle };
}
