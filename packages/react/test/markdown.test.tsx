// @vitest-environment happy-dom
import { act, render } from "@testing-library/react";
import fc from "fast-check";
import { Markdown, MessageView } from "haltwise/react/ui";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import "./fixtures.tsx";

/** Every text that reaches the parser. */
const parsed = vi.hoisted(() => []);
vi.mock("react-markdown", async (original) => {
  const { default: real } = await original();
  return {
    default(props) {
      parsed.push(props.children);
      return real(props);
    },
  };
});

beforeEach(() => {
  vi.useFakeTimers();
  parsed.length = 0;
});
afterEach(() => vi.useRealTimers());

/** Streams `step` characters a frame, and leaves the text unsettled. */
function stream(text, step) {
  const view = render(<Markdown text="" streaming />);
  for (let end = step; end < text.length + step; end += step) {
    view.rerender(<Markdown text={text.slice(0, end)} streaming />);
    act(() => vi.advanceTimersByTime(16));
  }
  return view;
}

it("fetches and runs nothing, and keeps markup as text", () => {
  const text = `![](https://example.com/?q=secret) <script>alert(1)</script> <img src=x onerror=alert(1)>

[a](javascript:alert(1)) [b](data:text/html,x) [c](/logout) [d](//example.com) ![e][ref]

<iframe src="https://example.com"></iframe>

[ref]: https://example.com/e.png`;
  for (const streaming of [true, false]) {
    const { container } = render(<Markdown text={text} streaming={streaming} />);
    expect(container.querySelector("img, script, iframe, link, [src]")).toBeNull();
    expect(container.textContent).toContain("<script>alert(1)</script>");
    for (const link of container.querySelectorAll("a")) {
      expect([link.href.startsWith("https://example.com"), link.rel]).toEqual([true, "noopener noreferrer"]);
    }
  }
});

it("links a file at an address without fetching it, and leaves notes out", () => {
  const parts = [
    { type: "file", mediaType: "image/png", url: "https://example.com/a.png" },
    { type: "file", mediaType: "text/html", url: "javascript:alert(1)" },
    { type: "note", text: "For the model" },
  ];
  const { container } = render(<MessageView message={{ id: "m", role: "assistant", parts }} />);
  expect([...container.querySelectorAll("a, img")].map((each) => each.href)).toEqual([parts[0].url]);
  expect(container.textContent).not.toContain("For the model");
});

it("closes unfinished markup only while streaming", () => {
  const { container, rerender } = render(<Markdown text="So **very" streaming />);
  expect(container.querySelector("strong").textContent).toBe("very");
  rerender(<Markdown text="So **very" />);
  expect(container.textContent).toBe("So **very");
});

it("does not parse a finished paragraph again, even when the reply settles", () => {
  const start = "First paragraph.\n\nSecond";
  const { rerender } = stream(start, 3);
  parsed.length = 0;
  rerender(<Markdown text={`${start} one.\n\nThird`} streaming />);
  rerender(<Markdown text={`${start} one.\n\nThird one.`} />);
  expect(parsed.join()).toContain("Third one.");
  expect(parsed.join()).not.toContain("First");
});

it("parses in step with the length of one long block, and catches up when the stream pauses", () => {
  const work = [100, 400].map((lines) => {
    parsed.length = 0;
    const { container } = stream(`\`\`\`\n${"a line of twenty one\n".repeat(lines)}last`, 40);
    act(() => vi.advanceTimersByTime(1000));
    expect(container.textContent).toContain("last");
    return parsed.join("").length;
  });
  expect(work[1] / work[0]).toBeLessThan(6);
});

it("starts afresh when the text is replaced", () => {
  const { container, rerender } = stream("Old.\n\nOlder", 4);
  rerender(<Markdown text="New" streaming />);
  expect(container.textContent).toBe("New");
});

it.each(["- ", ">", "*a_ "])("shows an endless run of %j as plain text", (mark) => {
  const text = `${mark.repeat(10_000)}x`;
  expect(render(<Markdown text={text} streaming />).container.textContent).toBe(text);
  expect(parsed.join("")).toBe("");
});

it("ends with the same page however the text was cut into deltas", () => {
  const line = fc.constantFrom(
    ...["", "", "", "", "text", "**bold** é", "# Title", "- item", "  more", "    code", "1. one", "12. two"],
    ...[
      "* * *",
      "* * * x",
      "```",
      "- ```",
      "  ```",
      "~~~",
      "> quote",
      "| a | b |",
      "|---|---|",
      "===",
      "<pre>",
    ],
    ...["[ref]", "[ref]: https://example.com", "> [ref]: https://example.com"],
  );
  // Line ends between blocks do not count, nor those that end a listing which was never closed.
  const html = ({ container }) => container.innerHTML.replace(/(?<=>)\n(?=<)|\n+(?=<\/code>)/g, "");
  fc.assert(
    fc.property(
      fc.array(line, { maxLength: 14, size: "max" }),
      fc.integer({ min: 1, max: 7 }),
      (lines, step) => {
        const text = lines.join("\n");
        const streamed = stream(text, step);
        streamed.rerender(<Markdown text={text} />);
        expect(html(streamed)).toBe(html(render(<Markdown text={text} />)));
      },
    ),
    { seed: 6, numRuns: 80 },
  );
});
