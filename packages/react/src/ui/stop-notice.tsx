import type { Retry } from "haltwise";
import type { ReactNode } from "react";
import type { AgentRun } from "../agent-run.ts";
import { useRunView } from "../use-run-view.ts";
import { useStopGuard } from "../use-stop-guard.ts";

const describeRetry = ({ attempt, error }: Retry): string =>
  `Trying again (retry ${attempt}): ${error.message}`;

/** Says why a run ended before its answer, and offers to go on. It also tells of retries and failed commands. */
export function StopNotice({ run }: { run: AgentRun }): ReactNode {
  const view = useRunView(run);
  const { stopped, explanation, canResume, resume } = useStopGuard(run);
  const { retry, error } = view;
  const text = retry ? describeRetry(retry) : stopped?.by === "reply" ? undefined : explanation;
  // A condition that stopped a run before its first turn would stop the next one there too.
  const futile = (stopped?.by === "until" || stopped?.by === "hook") && view.turns === 0;
  return (
    <div className="hw hw-notices">
      {/* The region is always there, since screen readers announce only changes to one that they know. */}
      <div role="status" className={text && "hw-notice"} data-by={stopped?.by}>
        {text && <p className="hw-text">{text}</p>}
        {canResume && !futile && (
          <button type="button" className="hw-button" onClick={resume}>
            Continue
          </button>
        )}
      </div>
      {error && (
        <div role="alert" className="hw-notice" data-by="error">
          <p className="hw-text">{error.message}</p>
          <button type="button" className="hw-button" onClick={view.clearError}>
            Dismiss
          </button>
        </div>
      )}
    </div>
  );
}
