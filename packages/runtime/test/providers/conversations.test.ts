import { describe, expect, it } from "vitest";
import { hasConversations, loadConversations, replayConversation, WIRES } from "./conversations.ts";

describe.skipIf(!hasConversations)("100 recorded conversations", () => {
  it.each(Object.keys(WIRES))("replay through %s with no request refused", async (wire) => {
    const conversations = loadConversations();
    let calls = 0;
    for (const conversation of conversations) {
      const { api, runs } = await replayConversation(conversation, { wire, baseline: [] });
      expect(api.refusals).toEqual([]);
      for (const { state, replies, results } of runs) {
        const recorded = replies.flatMap((reply) => reply.calls);
        expect(state.stopped).toEqual({ by: "reply" });
        expect(state.calls.map(({ name, input, output }) => [name, input, output])).toEqual(
          recorded.map(({ name, input }, at) => [name, input, results[at]]),
        );
        if (replies.at(-1)?.calls.length === 0) expect(state.answer).toBe(replies.at(-1).text);
        calls += recorded.length;
      }
      const histories = api.requests.map(({ messages, input }) =>
        JSON.stringify(messages ?? input).slice(0, -1),
      );
      expect(histories.slice(1).every((history, at) => history.startsWith(histories[at]))).toBe(true);
    }
    expect([conversations.length, calls]).toEqual([100, 587]);
  });
});
