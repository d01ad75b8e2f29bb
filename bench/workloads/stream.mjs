import { scenario } from "../lib/scenario.mjs";
import { words } from "../lib/wire.mjs";

export const cases = { "2,000 deltas": 2000, "20,000 deltas": 20000 };

export async function measure(contestant, count) {
  const { wall, cpu } = await (await scenario(contestant, { calls: [], deltas: words(count) })).time();
  return { "wall µs/delta": (wall * 1000) / count, "cpu µs/delta": (cpu * 1000) / count };
}
