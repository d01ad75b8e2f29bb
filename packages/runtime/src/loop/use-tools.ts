import { callsOf, type ToolCall } from "../thread/message.ts";
import { checkCall, findTool } from "./check-call.ts";
import type { AgentDefinition } from "./definition.ts";
import { execute } from "./execute.ts";
import { emit, fail, isLive, type Level, openCalls, save, stateOf } from "./level.ts";

const needsCheck = (call: ToolCall): boolean =>
  call.status === "pending" && (!call.checked || !!call.approved);

/** Decides all the open calls, and only then runs them, in order. It pauses the level if one must wait. */
export async function useTools(level: Level<AgentDefinition>): Promise<void> {
  for (let open = openCalls(level); open.length && isLive(level); open = openCalls(level)) {
    const unchecked = open.find(needsCheck);
    if (unchecked) {
      await checkCall(level, unchecked);
      continue;
    }
    const asking = stateOf(level).prompts.some(
      ({ call, kind }) => kind === "permission" && (call.scope?.length ?? 0) === level.scope.length,
    );
    if (!asking) {
      const group = nextGroup(level, open);
      await Promise.all(group.map((call) => runOne(level, call, group.length > 1)));
      if (!openCalls(level).some(({ id }) => group.some((call) => call.id === id))) continue;
    }
    level.paused = true;
    return;
  }
}

/** The first open call, with the neighbours that may overlap it. */
function nextGroup(level: Level, open: readonly ToolCall[]): ToolCall[] {
  const alone = open.findIndex(({ name }) => {
    const tool = findTool(level, name);
    return !tool?.readOnly && !tool?.parallel;
  });
  return open.slice(0, alone < 0 ? undefined : Math.max(alone, 1));
}

async function runOne(level: Level<AgentDefinition>, call: ToolCall, overlaps: boolean): Promise<void> {
  try {
    await execute(level, call);
  } catch (error) {
    fail(level, error);
  }
  // A lone call's result is saved with the next step. This one's would have to wait for the slowest.
  if (overlaps) void save(level);
}

/** On `resume`, goes back into the agents that an outer stop cut short. */
export function reopenAgentCalls(level: Level): void {
  for (const { id, resumable } of callsOf(stateOf(level).messages.at(-1))) {
    if (resumable && isLive(level)) emit(level, { type: "call", id, change: { status: "running" } });
  }
}
