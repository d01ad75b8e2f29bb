import { isLogged } from "../thread/events.ts";
import type { Message } from "../thread/message.ts";
import { type InnerState, stateAt } from "../thread/state.ts";
import { end, interrupt } from "./end.ts";
import type { WatchControls } from "./hook.ts";
import { chainOf, emit, fail, isLive, type Level, report, rootOf, stateOf, toFailure } from "./level.ts";
import { hookArgs, ownHooks, runGates } from "./run-hooks.ts";

/** Starts a run at this level. `enter` then carries it forward. */
export function start(level: Level, message?: Message, as?: Pick<InnerState, "name" | "kind">): void {
  level.fresh = true;
  emit(level, { type: "start", ...(message && { message }), ...(as && { as }) });
}

/**
 * Carries a run forward until it ends or waits. A start, an answer and a reload all come this way. An
 * interruption resolves it at once, whatever is still in flight.
 */
export function enter(level: Level): Promise<void> {
  return new Promise((resolve) => {
    level.leave = resolve;
    drive(level).then(resolve);
  });
}

async function drive(level: Level): Promise<void> {
  if (level.over) return;
  try {
    if (stateOf(level).status === "waiting") emit(level, { type: "wake" });
    watch(level);
    if (level.fresh) {
      level.fresh = false;
      await runGates(level, "beforeRun", {});
    }
    do {
      level.paused = level.nudged = false;
      if (isLive(level)) await level.definition().advance(level);
    } while (level.nudged && isLive(level));
  } catch (error) {
    fail(level, error);
  }
  if (!isLive(level)) return end(level);
  emit(level, { type: "wait" });
  level.restedAt = level.host.journal.state;
  await level.host.journal.save().catch((error) => crash(rootOf(level), error));
}

/** Tells a level, and those around it, that a person has answered. */
export function nudge(level: Level): void {
  for (const each of chainOf(level)) {
    each.nudged = true;
    each.onNudge?.();
  }
}

function crash(level: Level, error: unknown): void {
  if (level.over) return;
  report(level, error);
  interrupt(level, { by: "error", error: toFailure(error) });
}

/** Starts the level's `watch` hooks, once. */
export function watch(level: Level): void {
  if (level.watched) return;
  level.watched = true;
  for (const { hook } of ownHooks(level, "watch")) {
    if (!isLive(level)) return;
    const controls: WatchControls = {
      stop: (reason) => interrupt(level, { by: "hook", name: hook.name, reason }),
      onEvent(listener) {
        if (level.over) return;
        level.cleanups.add(
          level.host.subscribe(
            (root, event) => isLogged(event) && listener(stateAt(root, level.scope), event),
          ),
        );
      },
    };
    try {
      Promise.resolve(hook.watch?.(hookArgs(level, level, controls))).catch((error) => crash(level, error));
    } catch (error) {
      crash(level, error);
    }
  }
}
