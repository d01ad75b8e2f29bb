import { call, scenario } from "../lib/scenario.mjs";
import { prose, words } from "../lib/wire.mjs";

// The bulk is one string, as when a model writes a file.
export const cases = { "20 KB": 20_000, "200 KB": 200_000 };

export async function measure(contestant, bytes) {
  const { wall, cpu } = await (
    await scenario(contestant, { calls: [call(0, prose(bytes))], deltas: words(10) })
  ).time();
  return { "wall ms": wall, "cpu ms": cpu };
}
