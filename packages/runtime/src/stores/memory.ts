import type { Store } from "../loop/store.ts";
import type { LogEvent } from "../thread/events.ts";

/** Keeps threads in memory, as JSON, so that they come back as they would from a database. */
export function memoryStore(): Store {
  const logs = new Map<string, { events: string[]; updatedAt: number }>();
  return {
    load: async (id, from = 0) =>
      (logs.get(id)?.events.slice(from) ?? []).map((json): LogEvent => JSON.parse(json)),
    async append(id, length, events) {
      const log = logs.get(id) ?? { events: [], updatedAt: 0 };
      if (log.events.length !== length) return false;
      for (const json of events.map((event) => JSON.stringify(event))) log.events.push(json);
      log.updatedAt = events.at(-1)?.at ?? log.updatedAt;
      logs.set(id, log);
      return true;
    },
    list: async (prefix = "") =>
      [...logs]
        .filter(([id]) => id.startsWith(prefix))
        .map(([id, { updatedAt }]) => ({ id, updatedAt }))
        .sort((a, b) => b.updatedAt - a.updatedAt),
    delete: async (id) => void logs.delete(id),
  };
}
