// @vitest-environment happy-dom
import { cleanup, render, screen } from "@testing-library/react";
import { userEvent } from "@testing-library/user-event";
import { anthropic } from "haltwise/anthropic";
import { fakeAnthropic } from "haltwise/testing";
import { afterEach, beforeEach, expect, test } from "vitest";
import { Sheet } from "./sheet.tsx";
import { standIn } from "./stand-in.ts";

beforeEach(() => {
  render(<Sheet model={anthropic({ model: "claude-sonnet-5-6", fetch: fakeAnthropic(standIn).fetch })} />);
});
afterEach(cleanup);

const box = (name) => screen.getByRole("textbox", { name });
const PATIENCE = { timeout: 20_000 };

test("the tools see what the person typed, and what the call before them wrote", async () => {
  await userEvent.type(box("B3"), "0");
  await userEvent.type(box("Message"), "Add up column B{Enter}");
  await screen.findByText("[stand-in] B4 now holds 2450.", {}, PATIENCE);
  expect(box("B4").value).toBe("2450");
});

test.each([
  ["Allow", "1370"],
  ["Deny", "mine"],
])("overwriting a cell asks first, and %s leaves %s in it", async (name, value) => {
  await userEvent.type(box("B4"), "mine");
  await userEvent.type(box("Message"), "Add up column B{Enter}");
  const button = await screen.findByRole("button", { name }, PATIENCE);
  expect(box("B4").value).toBe("mine");
  await userEvent.click(button);
  await screen.findByText(`[stand-in] B4 now holds ${value}.`, {}, PATIENCE);
  expect(box("B4").value).toBe(value);
});
