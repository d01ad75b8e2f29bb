import type { Agent, Decision, Prompt, ThreadOptions } from "haltwise";
import { createStore, type StoreApi } from "zustand/vanilla";
import type { ActionResult, RunActions, RunFields, RunPrompt } from "./agent-run.ts";

/** One thread, mirrored in a store that React can subscribe to. */
export interface Binding {
  id: string | undefined;
  /** What the newest committed render passed. */
  latest: { agent: Agent; context: unknown };
  store: StoreApi<RunFields>;
  actions: RunActions;
  /** Follows the thread until the function that it returns is called. */
  mount(): () => void;
}

/** A message, unlike a timer or a frame, is not held back in a hidden tab. */
const nextTask = (): Promise<void> =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });

/** Opens a thread. Nothing is loaded or started before `mount`, so a render may throw the result away. */
export function bind(agent: Agent, options: ThreadOptions): Binding {
  const latest = { agent, context: options.context };
  const thread = agent.thread({
    ...options,
    latest: () => latest,
    // React commits in one task and runs effects in the next. To wait for a commit itself would hang in `act`.
    beforeStep: () => nextTask().then(nextTask),
  });
  let source = thread.state;
  let frame = 0;
  let due = false;
  let unmounted = false;

  function read(shown?: RunFields): Omit<RunFields, "meters" | "loading" | "error"> {
    const before = source;
    source = thread.state;
    const { memory, messages, draft, prompts, ...rest } = source;
    const unchanged = shown && messages === before.messages && draft === before.draft;
    return {
      ...rest,
      draft,
      messages: unchanged ? shown.messages : draft ? messages.concat(draft) : messages,
      prompts: shown && prompts === before.prompts ? shown.prompts : prompts.map(withActions),
    };
  }

  function show(change?: Partial<RunFields>): void {
    store.setState((shown) => ({ ...read(shown), ...change }));
  }

  function showFrame(): void {
    frame = 0;
    show();
  }

  function showAll(): void {
    due = false;
    show({ meters: thread.meters });
  }

  /** StrictMode mounts again before the microtask, so its rehearsal stops nothing. */
  function releaseIfUnmounted(): void {
    queueMicrotask(() => unmounted && thread.release().catch(fail));
  }

  function fail(error: Error): Error {
    show({ error });
    return error;
  }

  async function act(command: Promise<unknown>): Promise<ActionResult> {
    clearError();
    // A late command from a component that is gone must not leave a loop running unseen.
    releaseIfUnmounted();
    const error = await command.then(() => undefined, fail);
    return { state: thread.state, error };
  }

  const clearError = (): void => store.setState({ error: undefined });
  const answerers = new WeakMap<Prompt, RunPrompt>();

  function withActions(prompt: Prompt): RunPrompt {
    const answer = (decision: Decision): Promise<ActionResult> =>
      act(thread.answer(prompt.call.id, decision));
    // Fields are picked, since as an event handler each is given an event.
    const answerer: RunPrompt = answerers.get(prompt) ?? {
      ...prompt,
      allow: ({ input, always } = {}) => answer({ type: "allow", input, always }),
      deny: ({ reason, stop } = {}) => answer({ type: "deny", reason, stop }),
      respond: (output) => answer({ type: "result", output }),
    };
    answerers.set(prompt, answerer);
    return answerer;
  }

  const store = createStore<RunFields>(() => ({
    ...read(),
    meters: thread.meters,
    loading: Boolean(options.store) || !agent.definition,
    error: undefined,
  }));

  return {
    id: options.id,
    latest,
    store,
    actions: {
      thread,
      send: (input, options) => act(thread.send(input, options)),
      stop: (reason) => act(thread.stop(reason as string | undefined)),
      resume: () => act(thread.resume()),
      finish: (answer) => act(thread.finish(answer)),
      clearError,
    },
    mount() {
      unmounted = false;
      const unsubscribe = thread.subscribe((_, { type }) => {
        if (type === "text" || type === "reasoning" || type === "progress") {
          if (!frame) frame = requestAnimationFrame(showFrame);
        } else if (!due) {
          due = true;
          queueMicrotask(showAll);
        }
      });
      showAll();
      if (store.getState().loading) thread.ready.catch(fail).then(() => show({ loading: false }));
      return () => {
        unsubscribe();
        unmounted = true;
        releaseIfUnmounted();
      };
    },
  };
}
