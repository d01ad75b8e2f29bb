import { Database } from "bun:sqlite";
import { createHandler, sqlStore } from "haltwise/server";
import { announcer } from "../../examples/shared/agent.ts";
import { readSettings } from "../../examples/shared/settings.ts";
import { signIn } from "../../examples/shared/sign-in.ts";

const settings = readSettings(process.env);
const database = new Database(process.env.DATABASE_FILE);

Bun.serve({
  hostname: "127.0.0.1",
  port: Number(process.env.PORT),
  // Bun's default of 10 seconds is shorter than the stream's heartbeat.
  idleTimeout: 60,
  fetch: createHandler({
    agent: announcer(settings),
    store: sqlStore((sql, params) => database.query(sql).all(...params)),
    authorize: (request) => signIn(request, settings),
  }),
});
