import type { ReactNode } from "react";
import type { AgentRun } from "../agent-run.ts";
import { useRunView } from "../use-run-view.ts";

/** In one locale, so that a server and a browser write the same text. */
const format = (amount: number): string =>
  amount.toLocaleString("en", amount < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 2 });

/** How much of each guard's allowance is used. It draws nothing for an agent with no meters. */
export function Meters({ run }: { run: AgentRun }): ReactNode {
  const { meters } = useRunView(run);
  if (!meters.length) return null;
  return (
    <ul className="hw hw-meters" aria-label="Limits">
      {meters.map(({ name, used, max }, at) => (
        <li key={at} data-full={used >= max || undefined}>
          <span>{name}</span>
          <meter value={used} max={max} aria-label={name} />
          <span>{`${format(used)} / ${format(max)}`}</span>
        </li>
      ))}
    </ul>
  );
}
