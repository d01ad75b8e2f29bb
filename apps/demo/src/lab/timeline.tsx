import { type Message, textOf } from "haltwise";
import type { ReactNode } from "react";
import "./timeline.css";

/** What guards and the loop told the model after a message, each thing once. */
function toldAfter({ parts }: Message): [text: string, label: string][] {
  const told = new Map<string, string>();
  for (const part of parts) {
    if (part.type === "note") told.set(part.text, "Note to the model.");
    if (part.type === "call" && part.status === "blocked")
      told.set(part.error ?? "", `Blocked by ${part.refusedBy}.`);
  }
  return [...told];
}

const describeInput = (input: unknown): string =>
  Object.entries(Object(input))
    .map(([key, value]) => (typeof value === "number" ? `${key} ${value}` : value))
    .join(" · ");

function Row({ message }: { message: Message }): ReactNode {
  const text = textOf(message);
  const calls = message.parts.filter((part) => part.type === "call");
  return (
    <li data-role={message.role}>
      {text && <p>{text}</p>}
      {calls.map(({ id, name, input, status }) => (
        <span key={id} className="chip" data-status={status}>
          <code>{name}</code> {describeInput(input)} <b>{status}</b>
        </span>
      ))}
      {toldAfter(message).map(([text, label]) => (
        <p key={text} className="told">
          <strong>{label}</strong> {text}
        </p>
      ))}
    </li>
  );
}

/** One row for each turn. */
export function Timeline({ messages }: { messages: readonly Message[] }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section className="timeline" aria-label="Timeline" tabIndex={0}>
      <ol>
        {messages.map((message) => (
          <Row key={message.id} message={message} />
        ))}
      </ol>
    </section>
  );
}
