import type { ToolCall } from "./message.ts";

/** Whether two JSON values are equal, whatever the order of their keys. */
export function sameValue(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!isObject(a) || !isObject(b) || Array.isArray(a) !== Array.isArray(b)) return false;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && sameValue(a[key], b[key]))
  );
}

/** Whether two calls have the same name and input, whatever the order of their keys. */
export const sameCall = (a: Pick<ToolCall, "name" | "input">, b: Pick<ToolCall, "name" | "input">): boolean =>
  a.name === b.name && sameValue(a.input, b.input);

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;
