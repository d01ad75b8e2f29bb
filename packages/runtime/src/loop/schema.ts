import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";

/** A JSON Schema, draft 2020-12. */
export type JsonSchema = Record<string, unknown>;

/** Any Standard Schema that can also give its JSON Schema, such as one of zod. */
export type Schema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output> &
  StandardJSONSchemaV1<Input, Output>;

export type RawOf<S extends Schema> = StandardSchemaV1.InferInput<S>;
export type ParsedOf<S extends Schema> = StandardSchemaV1.InferOutput<S>;

/** The JSON Schema of what `schema` accepts. `owner` names it in an error, as in `The input of tool "book"`. */
export function toJsonSchema(schema: Schema, owner: string): JsonSchema {
  const convert = schema?.["~standard"]?.jsonSchema;
  if (!convert) {
    throw new TypeError(
      `${owner} is not a Standard Schema with JSON Schema. Use zod 4, or wrap a zod/mini schema in z.toJSONSchema(schema, { io: "input" }).`,
    );
  }
  try {
    return convert.input({ target: "draft-2020-12" });
  } catch (cause) {
    throw new TypeError(`${owner} cannot be written as JSON Schema: ${cause}`, { cause });
  }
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
