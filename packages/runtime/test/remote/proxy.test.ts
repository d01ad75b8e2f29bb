import { createAgent, ModelError } from "haltwise";
import { anthropic } from "haltwise/anthropic";
import { openai, openaiCompatible } from "haltwise/openai";
import { createProxy } from "haltwise/server";
import { fakeAnthropic, fakeChatCompletions, fakeResponses } from "haltwise/testing";
import { describe, expect, it, vi } from "vitest";
import { calling, spyTool, when } from "../stage.ts";
import { tap } from "./serve.ts";

const KEY = "sk-hunter2-hunter2";
const BASE = "https://app.test/api";
const MODEL = "claude-sonnet-5-6";
const sse = (text) => new Response(text, { headers: { "content-type": "text/event-stream" } });

function proxied(upstream, options = {}) {
  const errors = [];
  const relayed = vi.fn(upstream);
  const onError = (error) => errors.push(error);
  const handle = createProxy({
    apiKey: KEY,
    authorize: () => true,
    models: [MODEL],
    fetch: relayed,
    onError,
    ...options,
  });
  const wire = [];
  const fetch = async (url, init) => {
    const response = await handle(new Request(url, init));
    wire.push(...response.headers.values());
    return tap(response, (text) => void wire.push(text));
  };
  const make = { anthropic, openai, openaiCompatible }[options.provider ?? "anthropic"];
  const model = make({ model: MODEL, baseURL: BASE, fetch });
  return {
    errors,
    relayed,
    wire: () => wire.join(""),
    agent: (more = {}) => createAgent({ model, onError() {}, ...more }),
    post: (body, { path = "/v1/messages", headers = {} } = {}) =>
      fetch(BASE + path, {
        method: "POST",
        headers: { "content-type": "application/json", ...headers },
        body: JSON.stringify({ model: MODEL, stream: true, messages: [], ...body }),
      }),
  };
}

describe("createProxy", () => {
  it.each([
    ["anthropic", fakeAnthropic, undefined, "https://api.anthropic.com/v1/messages", "max_tokens"],
    ["openai", fakeResponses, undefined, "https://api.openai.com/v1/responses", "max_output_tokens"],
    [
      "openaiCompatible",
      fakeChatCompletions,
      "https://llm.test/v1/",
      "https://llm.test/v1/chat/completions",
      "max_tokens",
    ],
  ])("relays a run to %s, with the key and a capped reply", async (provider, fake, baseURL, url, limit) => {
    const api = fake([
      { reasoning: "Hm", ...calling(["look", { url: "https://a.test" }]) },
      { text: ["An ", "error"] },
    ]);
    const proxy = proxied(api.fetch, { provider, baseURL, maxTokens: 500 });
    expect((await proxy.agent({ system: "Be brief", tools: [spyTool("look")] }).run("Hi")).answer).toBe(
      "An error",
    );
    expect(proxy.relayed.mock.calls[1]).toMatchObject([url, { headers: { authorization: `Bearer ${KEY}` } }]);
    expect(api.requests[1][limit]).toBe(500);
    expect(proxy.wire()).not.toContain(KEY);
  });

  it.each([
    [100, 100],
    [501, 500],
    [-1, 500],
    [0, 500],
    ["9999", 500],
    [null, 500],
    [undefined, 500],
  ])("turns a limit of %j into %i", async (max_tokens, sent) => {
    const proxy = proxied(() => sse(""), { maxTokens: 500 });
    await proxy.post({ max_tokens });
    expect(JSON.parse(proxy.relayed.mock.calls[0][1].body).max_tokens).toBe(sent);
  });

  const image = (source) => ({ messages: [{ role: "user", content: [{ type: "image", source }] }] });
  it.each([
    ["another model", { model: "claude-opus-5-6" }, {}, 400],
    ["a field that it does not know", { fallbacks: [{ model: "claude-opus-5-6" }] }, {}, 400],
    [
      "a tool that the provider runs",
      { tools: [{ type: "web_search_20250305", name: "web_search" }] },
      {},
      400,
    ],
    ["a URL", image({ type: "url", url: "https://files.test/a.png" }), {}, 400],
    ["a stored file", image({ type: "file", file_id: "file_1" }), {}, 400],
    ["a stored item", { messages: [{ id: "msg_1" }] }, {}, 400],
    ["a request that does not stream", { stream: false }, {}, 400],
    ["another path", {}, { path: "/v1/files" }, 404],
    ["another site", {}, { headers: { origin: "https://other.test" } }, 403],
    ["a form", {}, { headers: { "content-type": "text/plain" } }, 415],
  ])("does not relay %s", async (_, body, init, status) => {
    const proxy = proxied(() => sse(""));
    expect((await proxy.post(body, init)).status).toBe(status);
    expect(proxy.relayed).not.toHaveBeenCalled();
  });

  it("relays nothing that authorize refuses", async () => {
    const proxy = proxied(() => sse(""), { authorize: async () => undefined });
    await expect(proxy.agent().run("Hi")).rejects.toThrow("not allowed");
    expect(proxy.relayed).not.toHaveBeenCalled();
  });

  it("passes on none of the page's headers, and the fields that it was told to", async () => {
    const proxy = proxied(() => sse(""), { fields: ["metadata"] });
    await proxy.post(
      { metadata: {} },
      { headers: { cookie: "id=1", authorization: "Bearer mine", "anthropic-beta": "dear" } },
    );
    expect(JSON.stringify(proxy.relayed.mock.calls[0][1].headers)).not.toMatch(/id=1|mine|dear/);
  });

  it("lets the page retry an overloaded provider, without its words", async () => {
    const api = fakeAnthropic([
      new ModelError("org-SECRET is busy", { status: 529, retryAfterMs: 1 }),
      "Hello",
    ]);
    const proxy = proxied(api.fetch);
    const waits = [];
    const state = await proxy
      .agent()
      .run("Hi", { onEvent: ({ retry }) => retry && waits.push(retry.waitMs) });
    expect(state.answer).toBe("Hello");
    expect(waits[0]).toBeLessThanOrEqual(1);
    expect(proxy.wire()).not.toContain("SECRET");
    expect(proxy.errors[0].message).toContain("org-SECRET");
  });

  const error = { type: "invalid_request_error", message: `SECRET ${KEY}` };
  it.each([
    ["a refused key", () => Response.json({ error }, { status: 401, headers: { "x-org": "SECRET" } })],
    [
      "a spent budget",
      () => Response.json({ error: { ...error, code: "insufficient_quota" } }, { status: 429 }),
    ],
    ["an error in a 200", () => Response.json({ error })],
    ["an error event", () => sse(`event: error\ndata: ${JSON.stringify({ type: "error", error })}\n\n`)],
    ["an error chunk", () => sse(`data: ${JSON.stringify({ error })}\n\n`)],
    [
      "a failed response",
      () => sse(`data: ${JSON.stringify({ type: "response.failed", response: { error } })}\n\n`),
    ],
    [
      "a redirect",
      () => new Response("SECRET", { status: 307, headers: { location: "https://SECRET.test" } }),
    ],
  ])("tells only the server's log of %s, and is not asked again", async (_, upstream) => {
    const proxy = proxied(upstream);
    await expect(proxy.agent().run("Hi")).rejects.toThrow("The server's log has the reason");
    expect(proxy.relayed).toHaveBeenCalledOnce();
    expect(proxy.wire()).not.toMatch(/SECRET|hunter2/);
    expect(proxy.errors[0].message).toContain("SECRET");
    expect(proxy.errors[0].message).not.toContain(KEY);
  });

  it.each([
    ["cannot be reached", () => Promise.reject(new TypeError("SECRET"))],
    [
      "is overloaded in the stream",
      () => sse('event: error\ndata: {"type":"error","error":{"type":"overloaded_error"}}\n\n'),
    ],
  ])("lets the page retry a provider that %s", async (_, upstream) => {
    const proxy = proxied(upstream);
    const thread = proxy.agent().thread();
    void thread.send("Hi");
    await when(thread, (state) => state.retry);
    await thread.stop();
    expect(proxy.wire()).not.toContain("SECRET");
  });

  it("lets a changed system prompt go on, with old thinking dropped", async () => {
    const api = fakeAnthropic([{ reasoning: "Hm", text: "One" }, "Two"]);
    const proxy = proxied(api.fetch);
    const { messages } = await proxy.agent({ system: "Old" }).run("1");
    expect((await proxy.agent({ system: "New" }).run("2", { messages })).answer).toBe("Two");
    expect(api.refusals).toHaveLength(1);
    expect(proxy.errors).toEqual([]);
  });

  it("keeps the cause of a broken stream for onError, and lets the page retry", async () => {
    const broken = new ReadableStream({
      pull: (controller) => controller.error(new Error("10.0.0.7 reset")),
    });
    const proxy = proxied(() => sse(broken));
    expect(await (await proxy.post({})).text()).toMatch(/^event: error\ndata: .*"api_error".*unavailable/);
    expect(proxy.wire()).not.toContain("10.0.0.7");
    expect(proxy.errors).toMatchObject([{ message: expect.stringContaining("10.0.0.7") }]);
  });

  it("cancels the provider's stream when the page leaves", async () => {
    const cancel = vi.fn();
    const proxy = proxied(() => sse(new ReadableStream({ cancel })));
    await (await proxy.post({})).body.cancel();
    await vi.waitFor(() => expect(cancel).toHaveBeenCalled(), { interval: 1 });
  });

  it.each([
    [{ models: [] }, '"models"'],
    [{ apiKey: undefined }, '"apiKey"'],
    [{ authorize: undefined }, '"authorize"'],
    [{ provider: "openaiCompatible" }, '"baseURL"'],
  ])("is not made with %j", (wrong, message) => {
    expect(() => createProxy({ apiKey: KEY, authorize: () => true, models: [MODEL], ...wrong })).toThrow(
      message,
    );
  });
});
