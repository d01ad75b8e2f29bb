import { createAgent } from "haltwise";
import { anthropic } from "haltwise/anthropic";
import { openai, openaiCompatible } from "haltwise/openai";
import { fakeAnthropic, fakeChatCompletions, fakeResponses } from "haltwise/testing";
import { describe, expect, it } from "vitest";
import { calling, spyTool } from "../stage.ts";

const PROVIDERS = {
  anthropic: [anthropic, fakeAnthropic],
  openai: [openai, fakeResponses],
  openaiCompatible: [
    (options) => openaiCompatible({ ...options, baseURL: "https://api.test/v1" }),
    fakeChatCompletions,
  ],
};

describe.each(Object.entries(PROVIDERS))("%s", (_, [provider, fake]) => {
  /** Two runs of two turns after an earlier message, whose `text` counts how often it is read. */
  async function converse(wrap = (model) => model) {
    const api = fake([calling("look"), "One", calling("look"), "Two"]);
    const reads = [0];
    const part = {
      type: "text",
      get text() {
        reads[reads.length - 1]++;
        return "Earlier";
      },
    };
    const agent = createAgent({
      model: wrap(provider({ model: "m", apiKey: "test", fetch: api.fetch })),
      tools: [spyTool("look")],
      hooks: [{ name: "nextTurn", afterModel: () => void reads.push(0) }],
    });
    const thread = agent.thread({
      messages: [
        { id: "earlier", role: "user", parts: [part] },
        { id: "said", role: "assistant", parts: [{ type: "text", text: "Yes" }] },
      ],
    });
    await thread.send("Go");
    expect((await thread.send("Again")).answer).toBe("Two");
    return { reads, requests: api.requests };
  }

  it("reads a message of the history for its first request alone", async () => {
    const { reads } = await converse();
    expect(reads[0]).toBeGreaterThan(0);
    expect(reads.slice(1)).toEqual([0, 0, 0, 0]);
  });

  it("sends the same requests under a wrapper whose stream has no memory", async () => {
    const wrapped = await converse((model) => ({
      ...model,
      respond: (request, { memoize, ...stream }) => model.respond(request, stream),
    }));
    expect(wrapped.requests).toEqual((await converse()).requests);
  });
});
