import { hasNews } from "../loop/answer.ts";
import { deferred } from "../loop/deferred.ts";
import { type Controls, type Definition, reachOf, resolveControls } from "../loop/definition.ts";
import { emit, fail, innerLevel, isLive, type Level, stateOf, stop } from "../loop/level.ts";
import { enter, start } from "../loop/run.ts";
import { allHooks, hookArgs, runGates } from "../loop/run-hooks.ts";
import { EMPTY_STATE, innerOf, inRun, type ThreadState } from "../thread/state.ts";
import type { Stopped } from "../thread/stop.ts";
import { briefing } from "./briefing.ts";

/** All in which a graph and a swarm differ. */
export interface Routing {
  /** The node that takes a new message. */
  entry(state: ThreadState): string;
  /** Whether a node that was handed work may start, while those in `busy` have yet to hand over. */
  mayStart(name: string, state: ThreadState, busy: readonly string[]): boolean;
  /** Whether a node that stopped so has done its part. Any other stop of a node stops the whole. */
  isDone(stopped: Stopped): boolean;
  /** Where the work of a node that is done goes next. */
  route(name: string, node: ThreadState): Promise<{ to: string[]; text?: string }>;
  /** Whether a node hears all that the others have said. */
  overhears: boolean;
}

interface Orchestration extends Definition {
  routing: Routing;
}

/** The definition of a graph or a swarm. */
export function orchestration(
  owner: string,
  controls: Controls,
  nodes: ReadonlyMap<string, Definition>,
  routing: Routing,
): Orchestration {
  return {
    ...resolveControls(owner, controls, reachOf([...nodes.values()])),
    tools: [],
    routing,
    inner: (name) => nodes.get(name),
    advance: conduct,
  };
}

const hasWork = ({ memory }: ThreadState): boolean => memory.openNodes.length + memory.handovers.length > 0;

/** Runs nodes until none has work left. As in an agent's loop, the state says what is left to do. */
async function conduct(level: Level<Orchestration>): Promise<void> {
  if (!stateOf(level).memory.visits) {
    await announce(level, "beforeOrchestration");
    if (isLive(level) && !hasWork(stateOf(level))) begin(level);
  }
  while (isLive(level)) {
    await runNodes(level);
    if (!isLive(level) || hasWork(stateOf(level))) return;
    if (!hasNews(level)) await announce(level, "afterOrchestration");
    if (!isLive(level)) return;
    if (hasNews(level)) {
      emit(level, { type: "deliver" });
      begin(level);
    } else {
      const state = stateOf(level);
      emit(level, {
        type: "stop",
        stopped: { by: "reply" },
        answer: innerOf(state, state.memory.lastNode ?? "")?.answer,
      });
    }
  }
}

/** A new message goes to the entry. With none, as on `resume` after an answer, the last node goes on. */
function begin(level: Level<Orchestration>): void {
  const state = stateOf(level);
  const last = state.messages.at(-1)?.role === "user" ? undefined : state.memory.lastNode;
  emit(level, { type: "handover", to: [last ?? level.definition().routing.entry(state)] });
}

/** Runs every node that can run, side by side. Returns when all are done, stopped or waiting. */
async function runNodes(level: Level<Orchestration>): Promise<void> {
  const active = new Set<string>();
  const waiting = new Map<string, Level>();
  for (;;) {
    const change = deferred();
    level.onNudge = change.resolve;
    for (const name of isLive(level) ? startable(level, active) : []) {
      if (waiting.get(name)?.nudged === false) continue;
      active.add(name);
      waiting.delete(name);
      void visit(level, name)
        .then((node) => node && waiting.set(name, node))
        .catch((error) => fail(level, error))
        .finally(() => {
          active.delete(name);
          level.onNudge?.();
        });
    }
    if (!active.size) return;
    await change.promise;
  }
}

function startable(level: Level<Orchestration>, active: ReadonlySet<string>): string[] {
  const state = stateOf(level);
  const { openNodes, handovers } = state.memory;
  const busy = [...active, ...openNodes];
  const ready = handovers
    .map(({ to }) => to)
    .filter((name) => level.definition().routing.mayStart(name, state, busy));
  return [...new Set([...openNodes, ...ready])].filter((name) => !active.has(name));
}

/** Starts, wakes or resumes a node, and hands its work on. Resolves with the node's level if it waits. */
async function visit(level: Level<Orchestration>, name: string): Promise<Level | undefined> {
  const { routing, limit } = level.definition();
  const nodeState = (): ThreadState => innerOf(stateOf(level), name) ?? EMPTY_STATE;
  const { stopped } = nodeState();
  const doneAlready =
    stateOf(level).memory.openNodes.includes(name) &&
    !inRun(nodeState()) &&
    stopped &&
    routing.isDone(stopped);

  if (!doneAlready) {
    const node = innerLevel(level, name, name);
    if (!inRun(nodeState())) {
      await announce(level, "beforeNode", name);
      const { turns, memory, inner } = stateOf(level);
      // Nodes that finish without calling a model could go round a cycle and never reach the limit.
      if (memory.visits > turns + inner.length + limit) stop(level, { by: "limit", turns });
      if (!isLive(level)) return;
      start(node, briefing(stateOf(level), name, routing.overhears), { name, kind: "node" });
    }
    await enter(node);
    if (inRun(nodeState())) return node;
  }

  const ended = nodeState();
  if (!ended.stopped || !isLive(level)) return;
  if (!routing.isDone(ended.stopped)) return void stop(level, ended.stopped);
  const next = await routing.route(name, ended);
  if (!isLive(level)) return;
  emit(level, { type: "handover", from: name, ...next });
  await announce(level, "afterNode", name);
}

function announce(
  level: Level,
  method: "beforeOrchestration" | "afterOrchestration" | "beforeNode" | "afterNode",
  name = "",
): Promise<void> {
  return runGates(level, allHooks(level, method), ({ hook, owner }) => {
    if (method === "beforeOrchestration" || method === "afterOrchestration") {
      return hook[method]?.(hookArgs(level, owner, {}));
    }
    return hook[method]?.(
      hookArgs(level, owner, { node: { name, state: innerOf(stateOf(level), name) ?? EMPTY_STATE } }),
    );
  });
}
