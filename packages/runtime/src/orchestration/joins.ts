import type { Routing } from "./conduct.ts";

type Edge = { from: string; to: string };

/** For each node, all the nodes that these edges lead to from it. */
export function reachable(edges: readonly Edge[]): (from: string) => ReadonlySet<string> {
  const known = new Map<string, Set<string>>();
  const next = targetsOf(edges);
  return (from) => {
    let found = known.get(from);
    if (!found) {
      found = new Set(next(from));
      for (const name of found) for (const to of next(name)) found.add(to);
      known.set(from, found);
    }
    return found;
  };
}

function targetsOf(edges: readonly Edge[]): (from: string) => readonly string[] {
  const targets = new Map<string, string[]>();
  for (const { from, to } of edges) targets.set(from, [...(targets.get(from) ?? []), to]);
  return (from) => targets.get(from) ?? [];
}

/** The edges, less those that close a cycle as seen from the entry. */
function forwardEdges(entry: string, edges: readonly Edge[]): Edge[] {
  const next = targetsOf(edges);
  const forward: Edge[] = [];
  const seen = new Set<string>();
  const onPath = new Set<string>();
  const walk = (from: string): void => {
    seen.add(from);
    onPath.add(from);
    for (const to of next(from)) {
      if (!onPath.has(to)) forward.push({ from, to });
      if (!seen.has(to)) walk(to);
    }
    onPath.delete(from);
  };
  walk(entry);
  return forward;
}

/**
 * A node waits while any node with work could still hand over to it. So a join runs once, and does not
 * wait for a branch that was not taken. In a cycle, work that was sent back belongs to the next round:
 * it waits for all of this round, and holds none of it up.
 */
export function joinRule(entry: string, edges: readonly Edge[]): Routing["mayStart"] {
  const reach = reachable(edges);
  const reachForward = reachable(forwardEdges(entry, edges));
  return (name, { memory: { handovers } }, busy) => {
    const sentBack = (node: string): boolean =>
      !busy.includes(node) &&
      handovers.every(
        ({ to, from }) => to !== node || (from !== undefined && (from === to || reachForward(to).has(from))),
      );
    const holdsUp = (other: string): boolean => {
      if (other === name || !reach(other).has(name)) return false;
      if (!reach(name).has(other)) return true;
      return !sentBack(other) && (sentBack(name) || reachForward(other).has(name));
    };
    return !busy.some(holdsUp) && !handovers.some(({ to }) => holdsUp(to));
  };
}
