import type { HookArgs } from "../loop/hook.ts";
import type { ToolCall } from "../thread/message.ts";

/** The calls of the acting agent in this run, newest first. It has not seen the results of any others. */
export function* ownCalls({ state: { calls }, scope }: HookArgs): Generator<ToolCall> {
  for (let at = calls.length - 1; at >= 0; at--) {
    const call = calls[at] as ToolCall;
    const path = call.scope ?? [];
    if (path.length === scope.length && path.every((key, depth) => key === scope[depth])) yield call;
  }
}

/** A call as the model wrote it, before any edit. */
export const asWritten = ({ name, input, edit }: ToolCall): Pick<ToolCall, "name" | "input"> => ({
  name,
  input: edit ? edit.original : input,
});

export const isRepeatable = ({ tools }: HookArgs, { name }: ToolCall): boolean =>
  tools.some((tool) => tool.repeatable && tool.name === name);
