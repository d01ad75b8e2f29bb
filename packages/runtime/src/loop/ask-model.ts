import type { Usage } from "../thread/usage.ts";
import { attempt } from "./attempt.ts";
import type { AgentDefinition } from "./definition.ts";
import type { PlannedRequest } from "./hook.ts";
import { emit, isLive, type Level, toFailure } from "./level.ts";
import { type Model, ModelError, type Reply, withFallbacks } from "./model.ts";

const MAX_WAIT_MS = 60_000;

/** Half a second, doubling to eight, less up to a quarter so that clients spread out. */
const backoff = (round: number): number =>
  Math.round(Math.min(500 * 2 ** round, 8000) * (1 - Math.random() / 4));

/**
 * One model call, with the one retry policy. A round tries the model and then each fallback at once, and
 * `retries` more rounds follow after a wait. Resolves with nothing if the run stopped first.
 */
export async function askModel(
  level: Level<AgentDefinition>,
  request: PlannedRequest,
): Promise<{ reply: Reply; usage: Usage; model: Model } | undefined> {
  const models = withFallbacks(request.model);
  /** When each model may be asked again, if it said so. */
  const notBefore = new Map<Model, number>();
  const waitFor = (model: Model): number => Math.max(0, (notBefore.get(model) ?? 0) - Date.now());
  let untried = models;

  for (let round = 0, count = 1; isLive(level); count++) {
    const [model = request.model, ...rest] = untried;
    const result = await attempt(level, model, within(model, request));
    if (level.over) return;
    const { usage } = result;
    if ("reply" in result) return { reply: result.reply, usage, model };

    level.keepDraft = undefined;
    const { error } = result;
    const giveUp = (thrown: unknown): unknown => {
      emit(level, { type: "discard", usage });
      return thrown;
    };
    if (!(error instanceof ModelError && error.retryable)) throw giveUp(error);
    if (error.retryAfterMs !== undefined) notBefore.set(model, Date.now() + error.retryAfterMs);

    let waitMs = 0;
    untried = rest;
    if (!untried.length) {
      const waits = new Map(
        models.map((each) => [each, notBefore.has(each) ? waitFor(each) : backoff(round)]),
      );
      waitMs = Math.min(...waits.values());
      if (waitMs > MAX_WAIT_MS) throw giveUp(tooLongToWait(error, waitMs));
      if (round++ === level.definition().retries) throw giveUp(error);
      untried = models.filter((each) => waitFor(each) <= waitMs);
      for (const each of untried) notBefore.delete(each);
    }
    emit(level, { type: "discard", usage, retry: { attempt: count, waitMs, error: toFailure(error) } });
    if (waitMs && isLive(level)) await sleep(level, waitMs);
  }
}

/** A limit that a hook chose for the first model may be more than a fallback accepts. */
const within = (model: Model, request: PlannedRequest): PlannedRequest =>
  model !== request.model && (request.maxTokens ?? 0) > (model.maxTokens ?? Infinity)
    ? { ...request, maxTokens: model.maxTokens }
    : request;

const tooLongToWait = (cause: ModelError, waitMs: number): ModelError =>
  new ModelError(
    `${cause.message} The provider asked for a wait of ${Math.ceil(waitMs / 1000)} seconds, which is past the limit of ${MAX_WAIT_MS / 1000}. Resume the thread after that.`,
    { status: cause.status, retryAfterMs: waitMs, cause },
  );

function sleep(level: Level, ms: number): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      unsubscribe();
      level.cleanups.delete(wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    const unsubscribe = level.host.subscribe(() => isLive(level) || wake());
    level.cleanups.add(wake);
  });
}
