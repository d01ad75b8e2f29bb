// Writes packages/runtime/config.schema.json, the JSON Schema that editors use for YAML files.
// Run it with: npx tsx scripts/config-schema.ts && npx biome format --write packages/runtime/config.schema.json
import { writeFileSync } from "node:fs";
import * as z from "zod/mini";
import { builtInHooks } from "../packages/runtime/src/integrations/config/built-ins.ts";
import { SCRATCH_PREFIX, schemas } from "../packages/runtime/src/integrations/config/schema.ts";

/** The draft that YAML editors know best. */
const OPTIONS = { target: "draft-07", io: "input" } as const;

/** The schema of a file, with the names and parameters of the built-in hooks for completion. */
export function configJsonSchema(): object {
  const { file, hook, hookName, permission } = schemas();
  const builtIns = Object.entries(builtInHooks());
  const paramRules = builtIns.map(([name, builtIn]) => {
    const { $schema, ...params } = z.toJSONSchema(builtIn.params, OPTIONS);
    return {
      if: { type: "object", properties: { type: { const: name } }, required: ["type"] },
      // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
      then: { properties: { params: { ...params, type: ["object", "null"] } } },
    };
  });
  hook.register(z.globalRegistry, { id: "hook", allOf: paramRules });
  permission.register(z.globalRegistry, { id: "permission" });
  z.globalRegistry.add(hookName, {
    ...z.globalRegistry.get(hookName),
    id: "hookName",
    anyOf: [{ enum: builtIns.map(([name]) => name) }, { pattern: "^(?!haltwise:).+:.+$" }],
  });
  return {
    title: "Haltwise agents and orchestrations",
    ...z.toJSONSchema(file, OPTIONS),
    patternProperties: { [`^${SCRATCH_PREFIX}`]: {} },
  };
}

if (process.argv[1] === import.meta.filename) {
  const path = new URL("../packages/runtime/config.schema.json", import.meta.url);
  writeFileSync(path, `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
}
