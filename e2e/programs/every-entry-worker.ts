import { exercise } from "./every-entry.ts";

/** The configuration names this class. */
export class ThreadObject {}

export default {
  fetch: async ({ method }: Request) => Response.json(method === "POST" ? await exercise() : null),
};
