import type { ReactNode } from "react";

/** Characters that take no room, pass for a space, or reorder their neighbours. */
const UNSEEN = /((?:(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/gu;

/** Text that could be taken for another value, or whose ends cannot be seen. */
const AMBIGUOUS = /^$|^[\s"]|\s$|^(?:-?\d+(?:\.\d+)?|true|false|null|\[\]|\{\})$/;

/** Deeper tables would leave no room for their values. */
const MAX_DEPTH = 4;

const hex = (code = 0): string => code.toString(16).toUpperCase().padStart(4, "0");

/** JSON in which every unseen character is an escape. */
export const toVisibleJson = (value: unknown): string =>
  (JSON.stringify(value, null, 2) ?? "").replace(UNSEEN, (run) =>
    run.replace(/./gs, (unit) => `\\u${hex(unit.charCodeAt(0))}`),
  );

/** Text with each unseen character spelled out. */
export function Exact({ text }: { text: string }): ReactNode {
  return text.split(UNSEEN).map((piece, at) =>
    at % 2 ? (
      <mark key={at} className="hw-unseen" title="Invisible characters">
        {Array.from(piece, (character) => `U+${hex(character.codePointAt(0))}`).join(" ")}
      </mark>
    ) : (
      piece
    ),
  );
}

/** A JSON value, whole: nothing is cut, folded or read as markup. */
export function Value({ value, depth = 0 }: { value: unknown; depth?: number }): ReactNode {
  if (typeof value === "string") {
    return (
      <bdi className="hw-text">
        <Exact text={AMBIGUOUS.test(value) ? `"${value}"` : value} />
      </bdi>
    );
  }
  const entries = typeof value === "object" && value && depth < MAX_DEPTH ? Object.entries(value) : [];
  if (!entries.length) return <code className="hw-text">{toVisibleJson(value)}</code>;
  if (Array.isArray(value)) {
    return (
      <ol className="hw-items">
        {value.map((item, at) => (
          <li key={at}>
            <Value value={item} depth={depth + 1} />
          </li>
        ))}
      </ol>
    );
  }
  return (
    <dl className="hw-fields">
      {entries.map(([name, field]) => (
        <div key={name}>
          <dt>
            <Exact text={name} />
          </dt>
          <dd>
            <Value value={field} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
