// Prints each guard's time per turn: npx tsx --conditions=haltwise-source packages/runtime/test/guards/measure-cost.ts
import { GUARDS, runLongThread } from "./long-thread.ts";

/** Microseconds in the guard's methods, as the median of the last 50 turns. */
async function microseconds(makeGuard, shape) {
  const byTurn = new Map();
  await runLongThread(makeGuard(), shape, (args, work) => {
    const start = performance.now();
    const result = work(args);
    const took = performance.now() - start;
    const turn = args.state.totalUsage.outputTokens;
    byTurn.set(turn, (byTurn.get(turn) ?? 0) + took);
    return result;
  });
  const median = [...byTurn.values()].slice(-50).sort((a, b) => a - b)[25] ?? 0;
  return Number((median * 1000).toFixed(1));
}

const table = {};
for (const [name, makeGuard] of Object.entries(GUARDS)) {
  await microseconds(makeGuard, { turns: 3000, runLength: 50 });
  table[name] = {};
  for (const turns of [100, 5000]) {
    table[name][`${turns} turns, runs of 5`] = await microseconds(makeGuard, { turns, runLength: 5 });
    table[name][`${turns} turns, one run`] = await microseconds(makeGuard, { turns, runLength: turns });
  }
}
console.table(table);
