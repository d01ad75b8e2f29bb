import type { ToolCall } from "haltwise";
import { type FormEvent, type MouseEvent, type ReactNode, useId, useMemo, useState } from "react";
import type { ActionResult, RunPrompt } from "../agent-run.ts";
import { ApproveButton } from "./approve-button.tsx";
import { Fold } from "./fold.tsx";
import { Custom, type ToolView } from "./tool-views.tsx";
import { Exact, toVisibleJson, Value } from "./value.tsx";

/** What `PromptCard` takes. */
export interface PromptCardProps<Call extends ToolCall = ToolCall> {
  prompt: RunPrompt<Call>;
  /** Default: the whole input as a table. */
  view?: NoInfer<ToolView<Call>>;
  /** The agent that asks, in a graph, a swarm or a tool. */
  agent?: string;
  /** Called when an answer failed and the card shows why. Pass `run.clearError` to show it only once. */
  onError?(error: Error): void;
}

type Submit = (answer: () => Promise<ActionResult>) => Promise<void>;

function ResultForm({ prompt, submit }: { prompt: RunPrompt; submit: Submit }): ReactNode {
  const [text, setText] = useState("");
  function onSubmit(event: FormEvent): void {
    event.preventDefault();
    submit(() => prompt.respond(text));
  }
  return (
    <form className="hw-row" onSubmit={onSubmit}>
      <input
        className="hw-field"
        aria-label="Your answer"
        placeholder="Your answer"
        required
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <button type="submit" className="hw-button hw-primary">
        Answer
      </button>
    </form>
  );
}

function Body({
  prompt,
  view,
  submit,
}: Pick<PromptCardProps, "prompt" | "view"> & { submit: Submit }): ReactNode {
  const value = prompt.call.input;
  // A long input is not drawn again for each letter of a reason.
  const input = useMemo(() => <Value value={value} />, [value]);
  const form = prompt.kind === "result" && <ResultForm prompt={prompt} submit={submit} />;
  const standard = (
    <>
      {input}
      {form}
    </>
  );
  if (!view?.prompt) return standard;
  return (
    <>
      <Custom draw={view.prompt} input={prompt} fallback={standard} />
      {!form && <Fold summary="Full input">{input}</Fold>}
    </>
  );
}

/** Asks a person about one call. It never takes the focus, so no key meant for the composer can answer it. */
export function PromptCard<Call extends ToolCall>(props: PromptCardProps<Call>): ReactNode;
export function PromptCard(props: PromptCardProps): ReactNode {
  const { kind, call } = props.prompt;
  // An edit, a reason or the focus must not pass to the next prompt. In another thread it may have the same id.
  const key = useMemo(() => JSON.stringify([kind, call.id, call.name, call.input]), [kind, call]);
  return <Card key={key} {...props} />;
}

function Card({ prompt, view, agent, onError }: PromptCardProps): ReactNode {
  const { call, kind } = prompt;
  const id = useId();
  const [json, setJson] = useState<string>();
  const [reason, setReason] = useState("");
  const [issues, setIssues] = useState<string>();
  const editing = json !== undefined;
  const name = (
    <code>
      <Exact text={call.name} />
    </code>
  );

  const submit: Submit = async (answer) => {
    setIssues(undefined);
    const { error, state } = await answer();
    // A failure after the answer was taken belongs to the run, and this card is gone.
    if (!error || !state.prompts.some((open) => open.call.id === call.id && open.kind === kind)) return;
    setIssues(error.message.replaceAll("; ", "\n"));
    onError?.(error);
  };

  function allow(always: boolean): void {
    try {
      const input: unknown = editing ? JSON.parse(json) : undefined;
      submit(() => prompt.allow({ input, always }));
    } catch (error) {
      setIssues(`The input is not valid JSON. ${(error as SyntaxError).message}`);
    }
  }

  const deny = (stop: boolean): unknown => submit(() => prompt.deny({ reason: reason.trim(), stop }));

  function toggleEdit(): void {
    setJson(editing ? undefined : toVisibleJson(call.input));
    setIssues(undefined);
  }

  function button(label: string, look: string, act: () => void): ReactNode {
    // The second click of a double click would land on the prompt that has moved into this one's place.
    const onClick = (event: MouseEvent): unknown => event.detail > 1 || act();
    return (
      <button type="button" className={`hw-button ${look}`} onClick={onClick}>
        {label}
      </button>
    );
  }

  const problem = issues && (
    <p id={`${id}issues`} className="hw-error hw-text" role="alert">
      {issues}
    </p>
  );

  if (call.claimed) {
    return (
      <fieldset className="hw hw-prompt" aria-labelledby={id}>
        <div id={id} className="hw-prompt-title">
          {name} began in another page
        </div>
        <p className="hw-muted">
          If that page was closed or reloaded, no result will come, and whether the call took effect is
          unknown.
        </p>
        {problem}
        {button("Go on without it", "", () => deny(false))}
      </fieldset>
    );
  }

  return (
    <fieldset className="hw hw-prompt" aria-labelledby={id}>
      {agent && <div className="hw-label">Asked by {agent}</div>}
      <div id={id} className="hw-prompt-title">
        {kind === "permission" ? <>Allow {name}?</> : <>{name} needs your answer</>}
      </div>
      {editing ? (
        <textarea
          className="hw-field hw-json"
          aria-label="Input as JSON"
          aria-invalid={Boolean(issues)}
          aria-describedby={issues && `${id}issues`}
          // biome-ignore lint/a11y/noAutofocus: the person has just asked to edit
          autoFocus
          spellCheck={false}
          autoCapitalize="off"
          rows={json.split("\n").length}
          value={json}
          onChange={(event) => setJson(event.target.value)}
        />
      ) : (
        <Body prompt={prompt} view={view} submit={submit} />
      )}
      {call.ignored && !editing && (
        <p className="hw-error hw-text">
          The tool will not get <Exact text={call.ignored.map((key) => JSON.stringify(key)).join(", ")} />,
          which it does not know.
        </p>
      )}
      {problem}
      <div className="hw-answers">
        {kind === "permission" && (
          <div className="hw-row">
            <ApproveButton className="hw-button hw-primary" onApprove={() => allow(false)}>
              Allow
            </ApproveButton>
            {!call.everyTime && (
              <ApproveButton className="hw-button" onApprove={() => allow(true)}>
                Always allow
              </ApproveButton>
            )}
            {button(editing ? "Cancel edit" : "Edit", "", toggleEdit)}
          </div>
        )}
        <div className="hw-row">
          <input
            className="hw-field"
            aria-label="Reason (optional)"
            placeholder="Reason (optional)"
            value={reason}
            onChange={(event) => setReason(event.target.value)}
          />
          {button("Deny", "hw-danger", () => deny(false))}
          {button("Deny and stop", "hw-danger", () => deny(true))}
        </div>
      </div>
    </fieldset>
  );
}
