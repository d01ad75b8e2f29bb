import { CommandError } from "../thread/command.ts";
import { type Frame, HEARTBEAT_MS } from "./wire.ts";

/** How to reach a handler. */
export interface Connection {
  /** Where the handler is, such as "/agent". A thread is at `url/id`. */
  url: string;
  /** A function is called again for every request. */
  headers?: HeadersInit | (() => HeadersInit | Promise<HeadersInit>);
  /** Default: the global one. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** How often in a row a lost connection is tried again. Default: 5. */
  retries?: number;
}

/** Makes one request. It throws a `CommandError` if trying again would not help. */
export async function request(
  { url, headers: given, fetch: send = fetch }: Connection,
  method: string,
  id: string,
  query = "",
  body?: string,
): Promise<Response> {
  // A URL would read these as a step along its path.
  if (/^\.{0,2}$/.test(id)) throw new CommandError(`"${id}" cannot be a thread's id.`);
  const headers = new Headers(typeof given === "function" ? await given() : given);
  if (body) headers.set("content-type", "application/json");
  const [path = "", own] = url.split("?");
  const search = [own, query].filter(Boolean).join("&");
  const target = `${path.replace(/\/$/, "")}/${encodeURIComponent(id)}${search && "?"}${search}`;
  const response = await send(target, { method, headers, body });
  const { ok, status } = response;
  if (ok && /json|event-stream/.test(`${response.headers.get("content-type")}`)) return response;
  const refusal = await response.json().catch(() => {});
  const message = refusal?.error?.message ?? `${path} did not answer as a Haltwise handler (${status}).`;
  throw Object.assign(new (status > 500 ? Error : CommandError)(message), { status });
}

/** Waits before another try, or throws `error` if there is to be none. The first follows at once. */
export async function backOff({ retries = 5 }: Connection, failures: number, error: unknown): Promise<void> {
  if (error instanceof CommandError || failures >= retries) throw error;
  await new Promise((resolve) => setTimeout(resolve, failures && Math.min(125 * 2 ** failures, 8000)));
}

/**
 * Reads a stream until it ends, falls silent or is cancelled. `onFrame` gets nothing for a heartbeat.
 * A frame is always one line, which spares the page a full SSE parser.
 */
export async function readFrames(
  reader: ReadableStreamDefaultReader<Uint8Array>,
  onFrame: (frame?: Frame) => boolean,
): Promise<boolean> {
  const decoder = new TextDecoder();
  const cancel = (): void => void reader.cancel().catch(() => {});
  let silences = 0;
  const watchdog = setInterval(() => ++silences > 2 && cancel(), HEARTBEAT_MS);
  try {
    for (let rest = ""; ; silences = 0) {
      const { value } = await reader.read();
      if (!value) return false;
      const lines = decoder.decode(value, { stream: true }).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        if (line && onFrame(line[0] === ":" ? undefined : JSON.parse(line.slice(5)))) return true;
      }
    }
  } finally {
    clearInterval(watchdog);
    cancel();
  }
}
