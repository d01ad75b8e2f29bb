import { expect, test } from "vitest";
import { hasConversations, loadConversations, replayConversation } from "../providers/conversations.ts";
import { notesIn } from "./rig.ts";

test.skipIf(!hasConversations)(
  "the defaults cut none of 100 real conversations, and note their one loop",
  async () => {
    const noted = [];
    const calls = [];
    for (const conversation of loadConversations()) {
      const { api, runs } = await replayConversation(conversation);
      expect(api.refusals).toEqual([]);
      for (const { state } of runs) {
        expect(state.stopped).toEqual({ by: "reply" });
        calls.push(...state.calls);
      }
      for (const note of notesIn(runs.at(-1).state))
        noted.push([conversation.task, conversation.trial, note]);
    }
    expect(calls.filter(({ status }) => status === "done")).toHaveLength(587);
    expect(noted).toEqual([[9, 2, expect.stringContaining("the same results")]]);
  },
);
