import { refused, unreachable, withoutSecrets } from "../failure.ts";
import type { Exchange } from "../http.ts";

/** The part of an official client (`Anthropic`, `AnthropicBedrock`, `AnthropicVertex`) that is used. */
export interface AnthropicClient {
  messages: { create(body: never, options: never): { asResponse(): Promise<Response> } };
}

/** Sends through a client, which signs and routes the request. Retries stay with the loop. */
export const sendThrough =
  (client: AnthropicClient): Exchange["send"] =>
  async (body, headers, signal) => {
    try {
      const options = { headers, signal, maxRetries: 0 };
      return await client.messages.create(JSON.parse(body) as never, options as never).asResponse();
    } catch (thrown) {
      const error = Object(thrown);
      if (!("status" in error)) throw thrown;
      const { baseURL, apiKey, authToken } = Object(client);
      const failure = error.status
        ? refused({ status: error.status, headers: error.headers, body: error.error ?? error.message })
        : unreachable(String(baseURL), error.cause ?? error);
      throw withoutSecrets(failure, [apiKey, authToken]);
    }
  };
