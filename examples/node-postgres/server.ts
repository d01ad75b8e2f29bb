import { serve } from "@hono/node-server";
import { createHandler, sqlStore } from "haltwise/server";
import pg from "pg";
import { announcer } from "../shared/agent.ts";
import { readSettings } from "../shared/settings.ts";
import { signIn } from "../shared/sign-in.ts";

const settings = readSettings(process.env);
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
// Without a listener, an idle connection that drops would end the process.
pool.on("error", console.error);

const handle = createHandler({
  agent: announcer(settings),
  store: sqlStore(async (sql, params) => (await pool.query(sql, params)).rows),
  authorize: (request) => signIn(request, settings),
});

serve({ fetch: handle, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 8787) }, ({ port }) =>
  console.log(`Listening on http://127.0.0.1:${port}`),
);
