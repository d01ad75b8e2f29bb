import * as z from "zod/mini";
import { type Path, quote, type Refuse, unknownName } from "./error.ts";

type Issue = z.core.$ZodIssue;

/** A map with these keys and no others. */
export const fields = <Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
): z.ZodMiniObject<Shape, z.core.$strict> =>
  z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? unknownName("key", issue.keys[0] ?? "", Object.keys(shape), "This takes no keys.")
        : undefined,
  });

/** Gives a schema the text that an editor shows for it. */
export const described = <Schema extends z.ZodMiniType>(description: string, schema: Schema): Schema =>
  schema.check(z.describe(description));

export const count = (min: number): z.ZodMiniNumberFormat => z.int().check(z.gte(min));

const KINDS: Record<string, string> = {
  string: "text",
  int: "a whole number",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a map of keys and values",
  record: "a map of keys and values",
};

function show(value: unknown): string {
  if (value === null) return "empty";
  if (typeof value === "string") return `the text ${quote(value)}`;
  return typeof value === "object" ? `a ${Array.isArray(value) ? "list" : "map"}` : String(value);
}

function wrongType(expected: readonly string[], value: unknown): string {
  const wanted = expected.map((kind) => KINDS[kind] ?? kind).join(" or ");
  if (value === undefined) return `This is missing. It must be ${wanted}.`;
  let cure = "";
  if (expected.includes("string") && typeof value !== "object") cure = " Put it in quotes.";
  if (expected.includes("number") && typeof value === "string") cure = " Write it in digits, with no quotes.";
  return `This must be ${wanted}, but it is ${show(value)}.${cure}`;
}

/** The kind that a branch of a union wanted, if the value was of another kind altogether. */
const mismatch = ([first]: readonly Issue[]): string | undefined =>
  first?.code === "invalid_type" && !first.path.length ? first.expected : undefined;

/** One problem out of many. A misspelt key comes first, since it makes the right key go missing too. */
function explain(issues: readonly Issue[], outer: Path): [Path, string] {
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as Issue);
  const path = [...outer, ...issue.path];
  switch (issue.code) {
    case "unrecognized_keys":
      return [[...path, ...issue.keys.slice(0, 1)], issue.message];
    case "invalid_type":
      return [path, wrongType([issue.expected], issue.input)];
    case "invalid_value": {
      const choices = issue.values.map(String);
      if (typeof issue.input === "string") return [path, unknownName("choice", issue.input, choices)];
      return [path, wrongType(choices, issue.input)];
    }
    case "invalid_union": {
      const meant = issue.errors.find((branch) => !mismatch(branch));
      if (meant) return explain(meant, path);
      return [
        path,
        wrongType(
          issue.errors.map((branch) => mismatch(branch) ?? ""),
          issue.input,
        ),
      ];
    }
    case "too_small":
      return [path, `This must be ${issue.minimum} or more, but it is ${show(issue.input)}.`];
    case "too_big":
      return [path, `This must be ${issue.maximum} or less, but it is ${show(issue.input)}.`];
    default:
      return [path, issue.message];
  }
}

/** The value at `path`, once it is known to fit. */
export function checkShape<T>(schema: z.ZodMiniType<T>, value: unknown, path: Path, refuse: Refuse): T {
  const result = z.safeParse(schema, value, { reportInput: true });
  return result.success ? result.data : refuse(...explain(result.error.issues, path));
}
