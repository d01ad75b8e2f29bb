import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { fromAiSdk } from "haltwise/ai-sdk";
import { fakeAnthropic, fakeChatCompletions } from "haltwise/testing";
import { afterEach, describe, expect, it, vi } from "vitest";
import * as z from "zod";
import { PNG, respond, serve, settle, setup, streamOf } from "./wire.ts";

afterEach(() => void vi.useRealTimers());

const apiKey = "sk-test-0123456789";
const PROVIDERS = [
  [
    "Anthropic",
    fakeAnthropic,
    (fetch) => createAnthropic({ apiKey, fetch, baseURL: "https://api.test/v1" })("claude-sonnet-4-6"),
  ],
  [
    "a compatible server",
    fakeChatCompletions,
    (fetch) => createOpenAICompatible({ name: "local", baseURL: "https://api.test/v1", apiKey, fetch })("m"),
  ],
];
const CALLING = { reasoning: "Hm", text: "So", calls: [{ name: "look", input: { at: 1 } }] };

describe.each(PROVIDERS)("the AI SDK's provider for %s", (name, fake, make) => {
  it("runs a tool, gets its thinking back and reports usage", async () => {
    const usage = { inputTokens: 100, outputTokens: 7 };
    const api = fake([
      { ...CALLING, usage },
      { text: "Done", usage },
    ]);
    const { thread, inputs } = setup(fromAiSdk(make(api.fetch)), {
      system: "Be brief",
      run: (_, { attach }) => attach(PNG),
    });
    expect(await thread.send("Hi")).toMatchObject({
      answer: "Done",
      usage: { inputTokens: 200, outputTokens: 14 },
    });
    expect([inputs(), api.refusals]).toEqual([[{ at: 1 }], []]);
    const sent = JSON.stringify(api.requests[1]);
    expect(sent).toContain("Hm");
    expect(sent).toContain(name === "Anthropic" ? '"type":"image"' : "cannot be shown");
  });

  it("gives structured output", async () => {
    const { thread } = setup(fromAiSdk(make(fake(['{"value":[1]}']).fetch)), {
      tools: [],
      output: z.array(z.number()),
    });
    expect((await thread.send("Hi")).answer).toEqual([1]);
  });

  it("is retried by the loop after a status, a lost connection or a cut stream, and runs the call once", async () => {
    vi.useFakeTimers();
    const api = fake([CALLING, CALLING, "Done"]);
    const cut = async (url, init) => {
      const text = await (await api.fetch(url, init)).text();
      return streamOf([text.slice(0, text.search(/event: message_delta|data: .*"finish_reason":"/))]);
    };
    const lost = () => Promise.reject(new TypeError("fetch failed", { cause: new Error("reset") }));
    const fetch = serve(() => new Response("", { status: 503 }), lost, cut, api.fetch);
    const { thread, look } = setup(fromAiSdk(make(fetch)), { retries: 3 });
    expect((await settle(thread.send("Hi"))).answer).toBe("Done");
    expect(look).toHaveBeenCalledOnce();
    expect(fetch).toHaveBeenCalledTimes(5);
  });

  it("explains a bad key without showing it", async () => {
    const fetch = serve(() => Response.json({ error: { message: `Bad ${apiKey}` } }, { status: 401 }));
    expect((await respond(fromAiSdk(make(fetch)))).error.message).toMatch(
      /401: Bad \[hidden\]\. Check the API key/,
    );
  });

  it("stops at the token limit", async () => {
    const { thread } = setup(fromAiSdk(make(fake(["word ".repeat(99)]).fetch), { maxTokens: 20 }));
    expect((await thread.send("Hi")).stopped).toEqual({ by: "model", reason: "max_tokens" });
  });
});

it.each([
  ["v2", "stop", { inputTokens: 5, outputTokens: 2 }, PNG.data],
  [
    "v4",
    { unified: "stop" },
    { inputTokens: { total: 5 }, outputTokens: { total: 2 } },
    { type: "data", data: PNG.data },
  ],
])("speaks version %s of the specification", async (specificationVersion, finishReason, usage, data) => {
  const parts = [
    { type: "text-delta", id: "1", delta: "Done" },
    { type: "finish", finishReason, usage },
  ];
  const doStream = vi.fn(async () => ({ stream: ReadableStream.from(parts) }));
  const model = fromAiSdk(
    { specificationVersion, provider: "own", modelId: "m", doStream },
    { settings: { seed: 1 } },
  );
  expect(await setup(model).thread.send([PNG])).toMatchObject({
    answer: "Done",
    usage: { inputTokens: 5, outputTokens: 2 },
  });
  expect(doStream.mock.lastCall[0]).toMatchObject({
    seed: 1,
    prompt: [{ content: [{ type: "file", data }] }],
  });
});

it("refuses the name of a model", () => {
  expect(() => fromAiSdk("openai/gpt-6-sol")).toThrow(/not its name/);
});
