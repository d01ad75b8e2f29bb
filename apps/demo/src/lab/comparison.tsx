import type { ReactNode } from "react";
import type { Result } from "../../experiments/measure.ts";
import { count } from "../travel/format.ts";
import { describeGuards, type Trial } from "./guards.ts";

/** The runs so far, newest first, with a bar for what each cost. */
export function Comparison({ results }: { results: ReadonlyMap<Trial, Result> }): ReactNode {
  const most = Math.max(1, ...[...results.values()].map(({ tokens }) => tokens));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section className="comparison" aria-label="Runs" tabIndex={0}>
      <h2>Runs</h2>
      {!results.size && <p className="blank">Each run's cost shows up here.</p>}
      <ol>
        {[...results].reverse().map(([trial, { modelCalls, tokens, stop }]) => (
          <li key={trial.id}>
            <b>{trial.runaway.title}</b>
            <p>With {describeGuards(trial)}</p>
            <div className="bar" style={{ width: `${(tokens / most) * 100}%` }} />
            <p>
              {tokens.toLocaleString("en")} tokens · {count(modelCalls, "turn")} · <code>{stop}</code>
            </p>
          </li>
        ))}
      </ol>
    </section>
  );
}
