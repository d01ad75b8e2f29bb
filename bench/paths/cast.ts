// The models and tools that the paths share. They do next to nothing, so the time is Haltwise's own.
import { setImmediate } from "node:timers/promises";
import { type Model, type ModelRequest, type Reply, type RequestedCall, tool } from "haltwise";
import * as z from "zod";

export const RESULT = "All is well. ".repeat(80);
export const NO_LIMIT = 1e6;

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

export const look = tool({
  name: "look",
  description: "Look at a page",
  input: z.object({ page: z.number() }),
  readOnly: true,
  // Calls that overlap end one by one, as real ones do.
  run: () => setImmediate(RESULT),
});

/** As `look`, but calls that overlap end in no order. */
export const lookUnevenly: typeof look = {
  ...look,
  async run({ page }) {
    for (let waits = (page * 7919) % 11; waits >= 0; waits--) await setImmediate();
    return RESULT;
  },
};

export const call = (name: string, input: object): RequestedCall => ({
  type: "call",
  name,
  json: JSON.stringify(input),
});

/** A model that makes the calls that `decide` gives, and streams `deltas` once there are none. */
export const modelOf = (
  decide: (request: ModelRequest) => RequestedCall[] = () => [],
  deltas: readonly string[] = ["Done."],
): Model => ({
  provider: "bench",
  id: "bench",
  price: { input: 1, output: 5 },
  async respond(request, stream): Promise<Reply> {
    await setImmediate();
    stream.usage({ inputTokens: 100, outputTokens: 10 });
    const calls = decide(request);
    if (calls.length) return { parts: calls, end: "done" };
    for (const delta of deltas) {
      await undefined;
      stream.alive();
      stream.text(delta);
    }
    return { parts: [{ type: "text", text: deltas.join("") }], end: "done" };
  },
});

/** Makes one call a turn, `count` times in a new thread. */
export const oneByOne = (count: number, make = (page: number) => call("look", { page })): Model =>
  modelOf(({ messages: { length } }) => (length > count ? [] : [make(length)]));

/** Answers each message with `count` calls in one reply. */
export const allAtOnce = (count: number, make = (page: number) => call("look", { page })): Model =>
  modelOf(({ messages }) => (messages.at(-1)?.role === "user" ? times(count, make) : []));

export const talker = (deltas: number): Model =>
  modelOf(
    undefined,
    times(deltas, () => " word"),
  );
