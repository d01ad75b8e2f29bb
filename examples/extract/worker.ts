import { anthropic } from "haltwise/anthropic";
import { fakeAnthropic } from "haltwise/testing";
import { signIn } from "../shared/sign-in.ts";
import { extract, refuse } from "./extract.ts";
import { standIn } from "./stand-in.ts";

interface Env {
  ACCESS_TOKENS: string;
  ANTHROPIC_API_KEY?: string;
}

/** Dollars per million tokens. The cap is only as right as this. */
const price = { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 };

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    if (!(await signIn(request, env))) return refuse(403, "That access token is not known.");
    const apiKey = env.ANTHROPIC_API_KEY;
    const api = apiKey ? { apiKey } : { fetch: fakeAnthropic(standIn).fetch };
    return extract(request, anthropic({ model: "claude-sonnet-5-6", price, ...api }));
  },
};
