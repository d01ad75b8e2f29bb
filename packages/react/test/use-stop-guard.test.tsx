// @vitest-environment happy-dom
import { act, fireEvent, renderHook, waitFor } from "@testing-library/react";
import { maxToolCalls } from "haltwise";
import { useAgentRun, useStopGuard } from "haltwise/react";
import { StrictMode } from "react";
import { expect, it } from "vitest";
import { bookOslo, never, travel } from "./fixtures.tsx";

function renderGuard(agent, options) {
  function useBoth(props) {
    const run = useAgentRun(props.agent ?? agent);
    return { send: run.send, ...useStopGuard(run, props.options) };
  }
  return renderHook(useBoth, { initialProps: { options }, wrapper: StrictMode });
}

it("stops by the newest conditions, explains, and resumes", async () => {
  const { agent } = travel([bookOslo, "Done"], { permissions: undefined });
  const { result, rerender } = renderGuard(agent, { until: { old: () => true } });
  rerender({ options: { until: { oneCall: ({ calls }) => calls.length >= 1 } } });
  await act(() => result.current.send("Book"));
  expect(result.current).toMatchObject({ canStop: false, canResume: true, stopped: { name: "oneCall" } });
  expect(result.current.explanation).toContain("oneCall");
  await act(() => result.current.resume());
  expect(result.current).toMatchObject({ canResume: false, stopped: { by: "reply" } });
});

it("stops on its key, unless an input method or another handler has used it", async () => {
  const { result } = renderGuard(travel([{ hold: never }]).agent, { stopKey: "Escape" });
  act(() => void result.current.send("Hi"));
  await waitFor(() => expect(result.current.canStop).toBe(true));
  await act(async () => {
    fireEvent.keyDown(document.body, { key: "Escape", isComposing: true });
    document.body.addEventListener("keydown", (event) => event.preventDefault(), { once: true });
    fireEvent.keyDown(document.body, { key: "Escape" });
  });
  expect(result.current.stopped).toBeUndefined();
  fireEvent.keyDown(document.body, { key: "Escape" });
  await waitFor(() => expect(result.current.stopped).toEqual({ by: "abort" }));
});

it("shows the meters of the newest agent", async () => {
  const capped = (max) =>
    travel([bookOslo, "Done"], { permissions: undefined, hooks: [maxToolCalls({ max })] });
  const { result, rerender } = renderGuard(capped(3).agent);
  await act(() => result.current.send("Book"));
  expect(result.current.meters).toMatchObject([{ used: 1, max: 3 }]);
  rerender({ agent: capped(5).agent });
  expect(result.current.meters).toMatchObject([{ used: 1, max: 5 }]);
});
