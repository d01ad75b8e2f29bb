import { createParser } from "eventsource-parser";
import type { ModelError } from "../loop/model.ts";
import { refused } from "../providers/failure.ts";
import { json, STREAM_HEADERS } from "./http.ts";

const MAX_EVENT_LENGTH = 32_000_000;
/** The provider in the page looks for these words, and then asks for old thinking to be dropped. */
const UNBOUND = "bound to a different conversation";

/** An error of the provider in our own words, which the page's retries still understand. */
function restate({ message, retryable }: ModelError): object {
  let said = retryable
    ? "The provider is unavailable"
    : "The proxy's request failed. The server's log has the reason";
  if (message.includes(UNBOUND)) said = `A thinking block is ${UNBOUND}`;
  else if (message.includes("trimHistory")) said = "The prompt is too long";
  return { type: "error", error: { type: retryable ? "api_error" : "invalid_request_error", message: said } };
}

export function relayFailure(error: ModelError, report: (error: ModelError) => void): Response {
  const { status = 502, retryable = false, retryAfterMs, message } = error;
  if (!message.includes(UNBOUND)) report(error);
  // The page did not send the key, so it must not take a 401 or a 403 for its own.
  const response = json(restate(error), status < 400 || status === 401 || status === 403 ? 502 : status);
  response.headers.set("x-should-retry", String(retryable));
  if (retryAfterMs !== undefined) response.headers.set("retry-after-ms", String(retryAfterMs));
  return response;
}

/** The error that an event reports, in any of the three APIs. */
function errorIn(name: string | undefined, data: string): unknown {
  if (name === "error") return data || name;
  if (!data.includes('"error')) return;
  try {
    const event = Object(JSON.parse(data));
    if (event.type === "error") return event;
    return event.error ?? event.errors ?? event.response?.error ?? event.choices?.[0]?.error;
  } catch {
    return data;
  }
}

/** Passes a stream on, event by event, until one reports an error. None of the provider's headers go with it. */
export function relayStream(body: ReadableStream<Uint8Array>, report: (error: ModelError) => void): Response {
  const decoder = new TextDecoder();
  const encoder = new TextEncoder();
  let text = "";
  let failed = false;
  const parser = createParser({
    maxBufferSize: MAX_EVENT_LENGTH,
    onEvent({ event, data }) {
      if (failed) return;
      const reported = errorIn(event, data);
      if (reported) {
        const error = refused({ body: reported });
        report(error);
        failed = true;
        text += `event: error\ndata: ${JSON.stringify(restate(error))}\n\n`;
      } else text += `${event ? `event: ${event}\n` : ""}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
    },
    onError({ type }) {
      failed ||= type === "max-buffer-size-exceeded";
    },
  });
  const relay = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      parser.feed(decoder.decode(chunk, { stream: true }));
      // A comment keeps the page's idle timer in step with the provider.
      controller.enqueue(encoder.encode(text || ":\n\n"));
      text = "";
      if (failed) controller.terminate();
    },
  });
  return new Response(body.pipeThrough(relay), { headers: STREAM_HEADERS });
}
