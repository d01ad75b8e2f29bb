// @vitest-environment happy-dom
import { act, renderHook } from "@testing-library/react";
import { budget, limitToolCalls, maxToolCalls } from "haltwise";
import { useAgentRun, useStopGuard } from "haltwise/react";
import { expect, test } from "vitest";
import { calling, spyTool } from "../stage.ts";
import { scripted } from "./rig.ts";

test("the guards' meters reach useStopGuard", async () => {
  const usage = { inputTokens: 30, outputTokens: 20 };
  const { agent } = scripted(
    [
      { ...calling("look", "look"), usage },
      { text: "Done", usage },
    ],
    {
      tools: [spyTool("look")],
      hooks: [limitToolCalls({ max: { look: 3 } }), maxToolCalls(), budget({ tokens: 1000 })],
    },
  );
  const { result } = renderHook(() => {
    const run = useAgentRun(agent);
    return { send: run.send, meters: useStopGuard(run).meters };
  });
  await act(() => result.current.send("Go"));
  expect(result.current.meters).toEqual([
    { name: "look", used: 2, max: 3 },
    { name: "tool calls", used: 2, max: 25 },
    { name: "tokens", used: 100, max: 1000 },
  ]);
});
