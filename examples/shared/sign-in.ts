import type { Settings } from "./settings.ts";

async function digest(text: string): Promise<string> {
  const bytes = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Whose request this is, if its bearer token is a known one. Put your own sessions here. Digests are
 * compared, so timing gives no token away, and no token is stored with a thread.
 */
export async function signIn(
  request: Request,
  settings: Pick<Settings, "ACCESS_TOKENS">,
): Promise<{ owner: string } | undefined> {
  const token = request.headers.get("authorization")?.match(/^Bearer (.+)$/)?.[1];
  if (!token) return undefined;
  const owner = await digest(token);
  const owners = await Promise.all(settings.ACCESS_TOKENS.split(",").map(digest));
  return owners.includes(owner) ? { owner } : undefined;
}
