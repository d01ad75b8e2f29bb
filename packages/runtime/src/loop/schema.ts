import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";

/** A JSON Schema, draft 2020-12. */
export type JsonSchema = Record<string, unknown>;

/** Any Standard Schema that can also give its JSON Schema, such as one of zod. */
export type Schema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output> &
  StandardJSONSchemaV1<Input, Output>;

export type RawOf<S extends Schema> = StandardSchemaV1.InferInput<S>;
export type ParsedOf<S extends Schema> = StandardSchemaV1.InferOutput<S>;

const converted = new WeakMap<Schema, JsonSchema>();

/** What zod asks about a type that JSON lacks. A date that is coerced accepts text, so it can be offered. */
function unrepresentable({
  zodSchema,
  path,
  message,
}: {
  zodSchema: { def?: object };
  path: unknown[];
  message: string;
}): JsonSchema {
  const { type, coerce } = Object(zodSchema.def);
  if (type === "date" && coerce) return { type: "string", format: "date-time" };
  const field = path.filter((_, at) => path[at - 1] === "properties").join(".");
  const cure = type === "date" ? " Use z.coerce.date() or z.iso.datetime()." : "";
  throw new Error(`${message}${field && `, in the field "${field}"`}.${cure}`);
}

/** The JSON Schema of what `schema` accepts. `owner` names it in an error, as in `The input of tool "book"`. */
export function toJsonSchema(schema: Schema, owner: string): JsonSchema {
  const convert = schema?.["~standard"]?.jsonSchema;
  if (!convert) {
    throw new TypeError(
      `${owner} is not a Standard Schema with JSON Schema. Use zod 4, or wrap a zod/mini schema in z.toJSONSchema(schema, { io: "input" }).`,
    );
  }
  try {
    const libraryOptions = schema["~standard"].vendor === "zod" ? { unrepresentable } : undefined;
    const json = converted.get(schema) ?? convert.input({ target: "draft-2020-12", libraryOptions });
    converted.set(schema, json);
    return json;
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new TypeError(`${owner} cannot be written as JSON Schema: ${reason}`, { cause });
  }
}

/** What a local `$ref` points to. */
export const target = (ref: string, root: JsonSchema): JsonSchema | undefined =>
  ref
    .split("/")
    .slice(1)
    .reduce((node, step) => Object(node)[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);

function mayBeObject(node: JsonSchema | undefined, root: JsonSchema, refs: readonly string[]): boolean {
  const { type = "object", $ref, oneOf, anyOf = oneOf } = Object(node);
  if ($ref) return !refs.includes($ref) && mayBeObject(target($ref, root), root, [...refs, $ref]);
  return (
    [type].flat().includes("object") &&
    (anyOf?.some((each: JsonSchema) => mayBeObject(each, root, refs)) ?? true)
  );
}

/** As `toJsonSchema`, for a tool. A model can only call one with an object. */
export function toInputSchema(schema: Schema, owner: string): JsonSchema {
  const json = toJsonSchema(schema, owner);
  if (mayBeObject(json, json, [])) return json;
  throw new TypeError(`${owner} must be an object. Wrap it, as in z.object({ value: … }).`);
}

const MAX_ISSUES = 20;

/** The parsed value, or its issues as one line of text. */
export async function validate(
  schema: StandardSchemaV1,
  value: unknown,
): Promise<{ value: unknown; issues?: undefined } | { issues: string }> {
  const result = await schema["~standard"].validate(value);
  if (!result.issues) return result;
  const lines = result.issues.slice(0, MAX_ISSUES).map(({ path, message }) => {
    const place = path?.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return place ? `${place}: ${message}` : message;
  });
  return { issues: lines.join("; ") };
}
