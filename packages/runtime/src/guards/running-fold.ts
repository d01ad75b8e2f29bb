import type { HookArgs, PlannedRequest } from "../loop/hook.ts";
import type { Message, ToolCall } from "../thread/message.ts";

type Step<Item, Value> = (value: Value, item: Item, at: number) => Value;

/**
 * A `reduce` over a list that grows at its end. It picks up from the last item that it has seen and that
 * can no longer change, so its cost is that of what is new. It is only a cache: a reload folds afresh.
 */
function runningFold<Item extends object, Value>(start: Value) {
  const known = new WeakMap<Item, { list: string; at: number; value: Value }>();
  return (
    list: string,
    items: readonly Item[],
    step: Step<Item, Value>,
    isFinal: (item: Item, at: number) => boolean,
  ): Value => {
    const seen = items.findLastIndex((item, at) => {
      const entry = isFinal(item, at) ? known.get(item) : undefined;
      return entry?.at === at && entry.list === list;
    });
    let value = known.get(items[seen] as Item)?.value ?? start;
    for (let at = seen + 1, final = true; at < items.length; at++) {
      const item = items[at] as Item;
      value = step(value, item, at);
      final &&= isFinal(item, at);
      if (final) known.set(item, { list, at, value });
    }
    return value;
  };
}

/** Counts the checked calls of a run that pass `test`. */
export function callCounter(test: (call: ToolCall) => boolean): (calls: readonly ToolCall[]) => number {
  const fold = runningFold<ToolCall, number>(0);
  const step = (count: number, call: ToolCall): number => count + (call.checked && test(call) ? 1 : 0);
  return (calls) => fold("", calls, step, ({ status }) => status !== "pending" && status !== "waiting");
}

/** Folds the messages of each request. */
export function historyFold<Value>(
  start: Value,
): (args: HookArgs & { request: PlannedRequest }, step: Step<Message, Value>) => Value {
  const fold = runningFold<Message, Value>(start);
  return ({ request: { messages }, actor, threadId }, step) => {
    // A hook that has replaced the history may have changed any part of it.
    if (messages !== actor.messages) return messages.reduce(step, start);
    const newest = messages.findLastIndex(({ role }) => role === "assistant");
    return fold(threadId, messages, step, (_, at) => at < newest);
  };
}
