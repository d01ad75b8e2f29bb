import { calls, scenario } from "../lib/scenario.mjs";
import { words } from "../lib/wire.mjs";

// A turn is one model request. Every turn but the last calls one tool.
export const cases = { "20 turns": 20, "200 turns": 200 };

// Warming up by time alone would leave the slower contestants less well compiled.
const WARM_TURNS = 2000;

export async function measure(contestant, turns) {
  const { wall, cpu } = await (
    await scenario(contestant, { calls: calls(turns - 1), deltas: words(10) })
  ).time(WARM_TURNS / turns);
  return { "wall µs/turn": (wall * 1000) / turns, "cpu µs/turn": (cpu * 1000) / turns };
}
