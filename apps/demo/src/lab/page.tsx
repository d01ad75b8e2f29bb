import { type ReactNode, useCallback, useState } from "react";
import type { Result } from "../../experiments/measure.ts";
import { STAND_IN_NOTICE } from "../../experiments/stand-in.ts";
import { Comparison } from "./comparison.tsx";
import { Controls } from "./controls.tsx";
import type { Trial } from "./guards.ts";
import { TrialView } from "./trial-view.tsx";
import "./lab.css";

export function LabPage(): ReactNode {
  const [trial, setTrial] = useState<Trial>();
  const [results, setResults] = useState<ReadonlyMap<Trial, Result>>(new Map());
  const record = useCallback(
    (trial: Trial, result: Result) => setResults((results) => new Map(results).set(trial, result)),
    [],
  );
  return (
    <main className="lab">
      <div className="page-head">
        <h1>Guard lab</h1>
        <p className="note">
          <span className="tag stand-in">Stand-in</span> {STAND_IN_NOTICE}
        </p>
      </div>
      <div className="bench">
        <Controls onRun={(choice) => setTrial({ ...choice, id: (trial?.id ?? 0) + 1 })} />
        {trial ? (
          <TrialView key={trial.id} trial={trial} onResult={record} />
        ) : (
          <div className="welcome">
            <h2>Watch an agent run away</h2>
            <p>
              Run a scenario with no guards, and it goes on until a limit ends it. Then switch one on, run it
              again, and compare.
            </p>
          </div>
        )}
        <Comparison results={results} />
      </div>
    </main>
  );
}
