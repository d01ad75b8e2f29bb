import type { Edit } from "./edit.ts";
import type { DeltaEvent } from "./events.ts";
import type { Message } from "./message.ts";
import type { InnerState, Retry, ThreadState } from "./state.ts";

/** A graph or swarm shows the draft of one node at a time, and stays with it until it settles. */
function draftOfNodes(state: ThreadState, inner: readonly InnerState[]): Message | undefined {
  const streaming = inner.filter((node) => node.draft);
  return (streaming.find((node) => node.draft?.id === state.draft?.id) ?? streaming[0])?.draft;
}

export function setDraft({ here, path, audience }: Edit, draft: Message | undefined, retry?: Retry): void {
  here.draft = draft;
  for (const state of audience.slice(0, -1).reverse()) state.draft = draftOfNodes(state, state.inner);
  for (const state of path) state.retry = retry;
}

/** The hot path: its work does not depend on the length of the thread or of the draft. */
export function addDelta<State extends ThreadState>(state: State, event: DeltaEvent, depth = 0): State {
  const key = event.scope?.[depth];
  if (key !== undefined) {
    const index = state.inner.findLastIndex((inner) => inner.key === key);
    const child = state.inner[index];
    if (!child) return state;
    const inner = state.inner.with(index, addDelta(child, event, depth + 1));
    const draft = child.kind === "node" ? draftOfNodes(state, inner) : state.draft;
    return { ...state, inner, draft, retry: undefined };
  }
  if (!state.draft) return state;
  const { type, delta } = event;
  const parts = state.draft.parts.slice();
  const last = parts.at(-1);
  if (last?.type === type) parts[parts.length - 1] = { type, text: last.text + delta };
  else parts.push({ type, text: delta });
  return { ...state, draft: { ...state.draft, parts }, retry: undefined };
}
