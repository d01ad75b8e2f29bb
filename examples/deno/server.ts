import { DatabaseSync } from "node:sqlite";
import { createHandler, sqlStore } from "haltwise/server";
import { announcer } from "../shared/agent.ts";
import { readSettings } from "../shared/settings.ts";
import { signIn } from "../shared/sign-in.ts";

const env = Deno.env.toObject();
const settings = readSettings(env);
const database = new DatabaseSync(env.DATABASE_FILE ?? "threads.sqlite");

const handle = createHandler({
  agent: announcer(settings),
  // This driver binds `$1` by name, and `?1` by position.
  store: sqlStore((sql, params) => database.prepare(sql.replaceAll("$", "?")).all(...params)),
  authorize: (request) => signIn(request, settings),
});

Deno.serve({ hostname: "127.0.0.1", port: Number(env.PORT ?? 8787) }, handle);
