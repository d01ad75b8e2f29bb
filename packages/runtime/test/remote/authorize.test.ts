import { memoryStore, remoteAgent } from "haltwise";
import { createHandler, createProxy } from "haltwise/server";
import { expect, test, vi } from "vitest";
import { stage } from "../stage.ts";

const slowDown = () => Response.json({ error: { message: "Slow down." } }, { status: 429 });

test.each([
  ["true", true, 200],
  ["a grant", { owner: "user-1" }, 200],
  ["nothing", undefined, 403],
  ["a response", slowDown(), 429],
  ["a redirect", Response.redirect("https://app.test/sign-in"), 302],
  ["a rate limiter's verdict", { success: false }, 500],
  ["text", "no", 500],
])("a proxy whose authorize gives %s answers %3$i", async (_, verdict, status) => {
  const fetch = vi.fn(async () => new Response("", { headers: { "content-type": "text/event-stream" } }));
  const proxy = createProxy({ fetch, models: ["m"], authorize: () => verdict, onError() {} });
  const body = JSON.stringify({ model: "m", stream: true, max_tokens: 1, messages: [] });
  const request = new Request("https://app.test/v1/messages", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body,
  });
  expect((await proxy(request)).status).toBe(status);
  expect(fetch).toHaveBeenCalledTimes(status === 200 ? 1 : 0);
});

test("a refusal with no message of its own is not taken for a wrong address", async () => {
  const remote = remoteAgent({ url: "/agent", fetch: async () => new Response("No", { status: 429 }) });
  await expect(remote.list()).rejects.toThrow("refused the request (429)");
});

test("a handler sends the response that authorize gives, and the page gets its message", async () => {
  const { agent, requests } = stage(["OK"]);
  const handle = createHandler({ agent, store: memoryStore(), authorize: slowDown });
  const remote = remoteAgent({
    url: "https://app.test/agent",
    fetch: (url, init) => handle(new Request(url, init)),
  });
  await expect(remote.run("Go")).rejects.toMatchObject({ message: "Slow down.", status: 429 });
  expect(requests).toEqual([]);
});
