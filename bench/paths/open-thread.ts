import { ask, createAgent, type LogEvent, memoryStore, type Store, tool } from "haltwise";
import { indexedDbStore } from "haltwise/indexeddb";
import { scriptedModel } from "haltwise/testing";
import { z } from "zod";

export const SIZES = [2_500, 5_000, 10_000, 20_000, 40_000];
const ROUNDS = 15;

const book = tool({
  name: "book",
  description: "Book a flight",
  input: z.object({ flight: z.string() }),
  run: ({ flight }) => ({ flight, seat: "14A", terms: "No refunds. ".repeat(20) }),
});
const model = scriptedModel((_, index) => ({
  usage: { inputTokens: 1_000, outputTokens: 100 },
  ...(index % 2
    ? { text: "It is booked. ".repeat(30) }
    : { calls: [{ name: "book", input: { flight: `F${index}` } }] }),
}));
const agent = createAgent({ model, tools: [book], permissions: [ask("book")] });

/** The saves of one real exchange: a message, a call, its approval, its result and a reply. */
async function recordExchange(): Promise<string[]> {
  const saves: string[] = [];
  const memory = memoryStore();
  const append: Store["append"] = (id, length, events) => {
    saves.push(JSON.stringify(events));
    return memory.append(id, length, events);
  };
  const thread = agent.thread({ store: { ...memory, append } });
  const { prompts } = await thread.send("Book the morning flight to Lisbon, please.");
  for (const { call } of prompts) await thread.answer(call.id, { type: "allow" });
  return saves;
}

/** In milliseconds: the least to open a thread, and the mean of the saves that brought it to its size. */
export interface Timing {
  open: number;
  save: number;
}

/** Grows one thread by whole exchanges, and times it at each of `SIZES`. */
export async function timeStore(store: Store): Promise<Timing[]> {
  const exchange = await recordExchange();
  const timings: Timing[] = [];
  let length = 0;
  let exchanges = 0;
  for (const size of SIZES) {
    let saves = 0;
    let saving = 0;
    for (; length < size; exchanges++) {
      for (const save of exchange) {
        const events: LogEvent[] = JSON.parse(save.replaceAll('"id":"', `"id":"${exchanges}-`));
        const start = performance.now();
        if (!(await store.append("t", length, events))) throw new Error("A save was refused.");
        saving += performance.now() - start;
        saves++;
        length += events.length;
      }
    }
    const times: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const start = performance.now();
      const thread = agent.thread({ id: "t", store });
      await thread.ready;
      const { messages } = thread.state;
      times.push(performance.now() - start);
      if (messages.length !== exchanges * 3) throw new Error("The thread did not open whole.");
    }
    // On a shared machine, other work only ever adds time.
    timings.push({ open: Math.min(...times), save: saving / saves });
  }
  return timings;
}

export const timeIndexedDb = (): Promise<Timing[]> => timeStore(indexedDbStore());
