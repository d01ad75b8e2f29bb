import { isOpen, type ToolCall } from "../thread/message.ts";

/** A count of `calls`, of which the first `settled` can no longer change it. */
interface Tally {
  calls: readonly ToolCall[];
  settled: number;
  count: number;
}

const NO_TALLY: Tally = { calls: [], settled: 0, count: 0 };

/**
 * Counts the checked calls of a run that pass `test`. It looks only at those that have changed since it
 * last counted that run. That is only a cache: a reload counts afresh.
 */
export function callCounter(test: (call: ToolCall) => boolean): (calls: readonly ToolCall[]) => number {
  /** By a run's first call. */
  const tallies = new WeakMap<ToolCall, Tally>();
  const weigh = (call: ToolCall | undefined): number => (call?.checked && test(call) ? 1 : 0);

  return (calls) => {
    const [first] = calls;
    if (!first) return 0;
    const known = tallies.get(first) ?? NO_TALLY;
    // A graph and its first node have the same first call, and then go their own ways.
    const last =
      known.settled && calls[known.settled - 1] !== known.calls[known.settled - 1] ? NO_TALLY : known;
    let { settled, count } = last;
    const end = Math.max(calls.length, last.calls.length);
    for (let at = settled; at < end; at++) {
      if (calls[at] !== last.calls[at]) count += weigh(calls[at]) - weigh(last.calls[at]);
    }
    while (settled < calls.length && !isOpen(calls[settled] as ToolCall)) settled++;
    tallies.set(first, { calls, settled, count });
    return count;
  };
}
