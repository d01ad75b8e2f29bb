// Each guard's own time per turn, at the end of a short thread and of a long one.
import type { Hook, HookArgs } from "haltwise";
import { GUARDS, runLongThread } from "../../packages/runtime/test/guards/long-thread.ts";
import { printHead, printRow } from "./measure.ts";

type Shape = { turns: number; runLength: number };

const SHAPES: Record<string, Shape> = {
  "100 turns": { turns: 100, runLength: 5 },
  "5,000 turns, in runs of 5": { turns: 5000, runLength: 5 },
  "5,000 turns, in one run": { turns: 5000, runLength: 5000 },
};

/** Microseconds in the guard's methods, as the median of the last 50 turns. */
async function microseconds(guard: Hook, shape: Shape): Promise<string> {
  const byTurn = new Map<number, number>();
  await runLongThread(guard, shape, (args: HookArgs, work: (args: HookArgs) => unknown) => {
    const start = performance.now();
    const result = work(args);
    const took = performance.now() - start;
    const turn = args.state.totalUsage.outputTokens;
    byTurn.set(turn, (byTurn.get(turn) ?? 0) + took);
    return result;
  });
  const median = [...byTurn.values()].slice(-50).sort((a, b) => a - b)[25] ?? 0;
  return (median * 1000).toFixed(1);
}

printHead("Guard, µs a turn", ...Object.keys(SHAPES));
for (const [name, makeGuard] of Object.entries(GUARDS)) {
  await microseconds(makeGuard(), { turns: 3000, runLength: 50 });
  const figures: string[] = [];
  for (const shape of Object.values(SHAPES)) figures.push(await microseconds(makeGuard(), shape));
  printRow(`\`${name}\``, ...figures);
}
