import { type ReactNode, useState } from "react";

/** A disclosure whose content costs nothing until it is opened. */
export function Fold({ summary, children }: { summary: ReactNode; children: ReactNode }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <details className="hw-fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div className="hw-fold-body">{children}</div>}
    </details>
  );
}
