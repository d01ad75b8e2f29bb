import type { ToolCall } from "../thread/message.ts";
import { sameCall } from "../thread/same-call.ts";
import { toolPath } from "../thread/state.ts";
import type { SuppliedResult } from "../thread/thread.ts";
import { chainOf, isLive, type Level, stateOf } from "./level.ts";
import type { Tool } from "./tool.ts";

/** What the rules of all levels come to. `by` names the rule that denied, or that changed the input. */
interface Judgement {
  by: string;
  decision:
    | { type: "deny"; reason?: string; stop?: boolean }
    | { type: "ask" | "allow"; input?: unknown; result?: SuppliedResult };
}

/** Asks every permission of every level. The strictest wins, whatever their order. */
export async function judge(
  level: Level,
  call: ToolCall,
  { tool, input }: { tool: Tool; input: unknown },
  onAsk: (permission: string) => void,
): Promise<Judgement> {
  let denial: Judgement | undefined;
  let asks = false;
  let guarded = false;
  let edit: { by: string; input: unknown } | undefined;
  let result: SuppliedResult | undefined;

  for (const owner of chainOf(level)) {
    const { permissions } = owner.definition();
    if (!permissions) continue;
    guarded = true;
    let covered = tool.unasked ?? false;
    for (const permission of permissions) {
      if (!isLive(level)) break;
      const by = permission.name;
      onAsk(by);
      const args = { state: stateOf(owner), context: level.host.context(), tool };
      const ruling = await permission.decide({ ...call, input }, args);
      if (ruling === undefined) continue;
      covered = true;
      if (ruling?.type === "deny") {
        if (ruling.stop) return { by, decision: ruling };
        denial ??= { by, decision: ruling };
      } else if (ruling?.type === "ask") asks = true;
      else if (ruling?.type === "allow")
        edit ??= ruling.input === undefined ? undefined : { by, input: ruling.input };
      else if (ruling?.type === "result" && !tool.run && !tool.agent) result ??= ruling;
      else
        throw new TypeError(
          `The permission ${by} gave ${JSON.stringify(ruling)}, which is no decision for "${call.name}".`,
        );
    }
    if (!covered) asks = true;
  }
  if (denial) return denial;

  const root = level.host.journal.state;
  const { always, denied, uncertain } = root.memory;
  const repeats = (calls: readonly ToolCall[]): boolean => calls.some((other) => sameCall(other, call));
  if (!call.approved && repeats(denied)) {
    return { by: "person", decision: { type: "deny", reason: "They denied this same call before." } };
  }
  if (asks && always.includes(toolPath(root, call))) asks = false;
  if (guarded && repeats(uncertain)) asks = true;
  return {
    by: edit?.by ?? "",
    decision: { type: asks && !call.approved ? "ask" : "allow", input: edit?.input, result },
  };
}
