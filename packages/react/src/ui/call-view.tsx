import type { CallStatus, Progress, ToolCall } from "haltwise";
import { memo, type ReactNode, useContext } from "react";
import { Attachment } from "./attachment.tsx";
import { Fold } from "./fold.tsx";
import { Icon } from "./icon.tsx";
import { ToolsContext } from "./surroundings.ts";
import { Custom, type ToolView, viewOf } from "./tool-views.tsx";
import { Exact, Value } from "./value.tsx";

/** What `CallView` takes. */
export interface CallViewProps<Call extends ToolCall = ToolCall> {
  call: Call;
  /** Default: the tool's entry in the `tools` of the transcript around it. */
  view?: NoInfer<ToolView<Call>>;
  /** What the agent behind the call did. It is in sight while the call is open, and then folded away. */
  children?: ReactNode;
}

const LABELS: Record<CallStatus, string> = {
  pending: "Pending",
  waiting: "Waiting for you",
  running: "Running",
  done: "Done",
  failed: "Failed",
  invalid: "Invalid",
  blocked: "Blocked",
  denied: "Denied",
  skipped: "Skipped",
  interrupted: "Interrupted",
};

/** A call can come to any other status without its input having been validated. */
const VALIDATED: readonly CallStatus[] = ["waiting", "running", "done", "failed", "denied", "interrupted"];

const who = (name: string): string => (name === "person" ? "you" : name);

function explain({ status, refusedBy, error }: ToolCall): string | undefined {
  if (status === "interrupted") return `It began, and whether it took effect is unknown. ${error ?? ""}`;
  if (!refusedBy || status === "done") return error;
  return `By ${who(refusedBy)}${error ? `: ${error}` : "."}`;
}

/** The first few plain values of an input, to tell one call of a tool from the next. */
const preview = (input: unknown): string =>
  Object.values(typeof input === "object" && input ? input : {})
    .filter((value) => typeof value === "string" || typeof value === "number")
    .slice(0, 4)
    .map((value) => String(value).slice(0, 80))
    .join(" · ");

function ProgressBar({ message, done, total }: Progress): ReactNode {
  return (
    <div className="hw-progress">
      {total !== undefined && <progress value={done ?? 0} max={total} aria-label={message ?? "Progress"} />}
      <span>{message}</span>
      {done !== undefined && <span>{total === undefined ? done : `${done} of ${total}`}</span>}
    </div>
  );
}

function Labelled({ label, value }: { label: string; value: unknown }): ReactNode {
  if (value === undefined) return null;
  return (
    <div>
      <div className="hw-label">{label}</div>
      <Value value={value} />
    </div>
  );
}

const Details = memo(function Details({ call: { input, edit, output } }: { call: ToolCall }): ReactNode {
  return (
    <>
      <Labelled label={edit ? `Input, as edited by ${who(edit.by)}` : "Input"} value={input} />
      <Labelled label="What the model wrote" value={edit?.original} />
      <Labelled label="Result" value={output} />
    </>
  );
});

/** One tool call: its status in words and by shape, with its input and result a click away. */
export function CallView<Call extends ToolCall>(props: CallViewProps<Call>): ReactNode;
export function CallView({ call, view, children }: CallViewProps): ReactNode {
  const tools = useContext(ToolsContext);
  const draw = (view ?? viewOf(tools, call.name))?.call;
  const status = call.status === "waiting" && call.claimed ? "running" : call.status;
  const open = status === "running" || status === "waiting";
  const explanation = explain(call);
  const heading = (
    <>
      <Icon name={status} />
      <span className="hw-call-name">
        <Exact text={call.name} />
      </span>
      <span className="hw-call-preview">
        <Exact text={preview(call.input)} />
      </span>
      <span className="hw-call-status">
        {call.edit?.by === "person" && "Edited · "}
        {LABELS[status]}
      </span>
    </>
  );
  return (
    <div className="hw hw-call" data-status={status}>
      <Fold summary={heading}>
        <Details call={call} />
        {!open && children}
      </Fold>
      <div className="hw-call-body">
        {explanation && <p className="hw-text hw-muted">{explanation}</p>}
        {call.progress && <ProgressBar {...call.progress} />}
        {open && children}
        {draw && VALIDATED.includes(status) && <Custom draw={draw} input={call} />}
        {call.files?.map((file, at) => (
          <Attachment key={at} file={file} />
        ))}
      </div>
    </div>
  );
}
