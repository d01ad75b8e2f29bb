import { type Thread, textOf } from "haltwise";

/** What a person would see of a thread. */
export function describe({ state }: Thread) {
  const parts = state.messages.flatMap(({ parts }) => parts);
  return {
    status: state.status,
    stoppedBy: state.stopped?.by,
    prompts: state.prompts.map(({ call }) => call.input),
    calls: parts.flatMap((part) => (part.type === "call" ? part.status : [])),
    said: state.messages.map(textOf),
  };
}

export function answerFirst(thread: Thread, decision: Parameters<Thread["answer"]>[1]) {
  const [prompt] = thread.state.prompts;
  if (!prompt) throw new Error(`No prompt is open: ${JSON.stringify(thread.state.stopped)}`);
  return thread.answer(prompt.call.id, decision);
}

/** Stream, prompt, deny with stop, continue, and leave a second prompt open. */
export async function firstHalf(thread: Thread) {
  const drafts = new Set<string>();
  const unsubscribe = thread.subscribe(({ draft }) => draft?.parts.length && drafts.add(textOf(draft)));
  await thread.send("Lunch is cancelled");
  unsubscribe();
  const asked = describe(thread);
  await answerFirst(thread, { type: "deny", stop: true });
  const denied = describe(thread);
  await thread.send("Lunch is at noon");
  return { drafts: [...drafts], asked, denied, askedAgain: describe(thread) };
}

/** After a restart or a reload: find the prompt again, and approve it. */
export async function secondHalf(thread: Thread) {
  await thread.ready;
  const reopened = describe(thread);
  await answerFirst(thread, { type: "allow" });
  return { reopened, approved: describe(thread) };
}
