import type { Journal, Reading } from "../loop/journal.ts";

/** In characters of JSON, for all of a handler's idle threads together. It is about a million tokens. */
const MAX_SIZE = 4_000_000;
/** What a thread counts for besides its events, so that very many short ones are bounded too. */
const BASE_SIZE = 2000;

/** The newest readings of threads that nothing holds, so that the next message need not load its whole log. */
export interface IdleThreads {
  /** Removes a thread's reading, and gives it with the function that keeps the thread's next one. */
  take(key: string): { reading?: Reading; keep(journal: Journal): void };
  remove(key: string): void;
}

export function createIdleThreads(): IdleThreads {
  /** Oldest first. */
  const kept = new Map<string, { reading: Reading; size: number }>();
  let total = 0;

  function remove(key: string): void {
    total -= kept.get(key)?.size ?? 0;
    kept.delete(key);
  }

  return {
    remove,
    take(key) {
      const before = kept.get(key);
      const measured = before?.reading.log.length ?? 0;
      remove(key);
      return {
        reading: before?.reading,
        keep({ log, state, callIds, remember, saved }) {
          if (!saved || saved < log.length) return;
          // After a load the log is a new list, and none of it has been measured.
          const grown = log === before?.reading.log;
          const size =
            (grown ? before.size : BASE_SIZE) + JSON.stringify(log.slice(grown ? measured : 0)).length;
          if (size > MAX_SIZE) return;
          remove(key);
          // The log is copied, since a tool that is still at work may add its result to the journal's.
          kept.set(key, { reading: { log: log.slice(), state, callIds, remember }, size });
          total += size;
          for (const oldest of kept.keys()) {
            if (total <= MAX_SIZE) break;
            remove(oldest);
          }
        },
      };
    },
  };
}
