import type { Message, Part } from "haltwise";
import type { ReactNode } from "react";
import { useStickToBottom } from "use-stick-to-bottom";
import "./timeline.css";

function Step({ part }: { part: Part }): ReactNode {
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "note") {
    return (
      <p className="told">
        <b>Note to the model.</b> {part.text}
      </p>
    );
  }
  if (part.type !== "call") return null;
  return (
    <>
      <span className="chip" data-status={part.status}>
        <code>{part.name}</code> {Object.values(Object(part.input)).join(" · ")} <b>{part.status}</b>
      </span>
      {part.status === "blocked" && (
        <p className="told">
          <b>Blocked by {part.refusedBy}.</b> {part.error}
        </p>
      )}
    </>
  );
}

/** One row for each turn. */
export function Timeline({ messages }: { messages: readonly Message[] }): ReactNode {
  const { scrollRef, contentRef } = useStickToBottom({ initial: "instant", resize: "instant" });
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section ref={scrollRef} className="timeline" aria-label="Timeline" tabIndex={0}>
      <ol ref={contentRef}>
        {messages.map(({ id, role, parts }) => (
          <li key={id} data-role={role}>
            {parts.map((part, at) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: parts are only ever added at the end
              <Step key={at} part={part} />
            ))}
          </li>
        ))}
      </ol>
    </section>
  );
}
