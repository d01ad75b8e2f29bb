import type { CallChange, Happening } from "../thread/events.ts";
import type { ToolCall } from "../thread/message.ts";
import { sameValue } from "../thread/same-call.ts";
import { deferred } from "./deferred.ts";
import { toJson } from "./json.ts";
import { judge } from "./judge.ts";
import { emit, fail, isLive, type Level, rootOf, stateOf, stop } from "./level.ts";
import { listTools } from "./options.ts";
import { allHooks, hookArgs, obeyStop } from "./run-hooks.ts";
import { validate } from "./schema.ts";
import type { Tool } from "./tool.ts";

/** The tools that the model was offered in its newest request. */
function offeredTools(level: Level): readonly Tool[] {
  const { tools } = level.definition();
  const { offered } = stateOf(level).memory;
  return offered ? tools.filter(({ name }) => offered.includes(name)) : tools;
}

export const findTool = (level: Level, name: string): Tool | undefined =>
  offeredTools(level).find((tool) => tool.name === name);

/** The tool and parsed input of a call, or why it is invalid. */
export async function parseCall(
  level: Level,
  { name, input, error }: ToolCall,
): Promise<{ tool: Tool; input: unknown; error?: undefined } | { error: string }> {
  const tool = findTool(level, name);
  if (!tool)
    return { error: `There is no tool named ${JSON.stringify(name)}. ${listTools(offeredTools(level))}` };
  const result = error === undefined ? await validate(tool.input, input) : { issues: error };
  return result.issues === undefined
    ? { tool, input: result.value }
    : { error: `The input does not fit "${name}". ${result.issues}` };
}

/** Takes a call through `beforeTool`, validation and permissions, and logs what was decided. */
export function checkCall(level: Level, call: ToolCall): Promise<void> {
  const { host } = level;
  if (!level.parent) return decide(level, call);
  // A hook that hangs must not hold the line after its run has ended.
  const { promise, resolve } = deferred();
  const checked = host.checking.then(() => decide(level, call));
  const leaveLine = (): void => {
    level.cleanups.delete(leaveLine);
    resolve();
  };
  level.cleanups.add(leaveLine);
  checked.then(leaveLine, leaveLine);
  host.checking = host.checking.then(() => promise);
  return checked;
}

async function decide(level: Level, first: ToolCall): Promise<void> {
  let call = first;
  let change: CallChange = { checked: true };
  let blame: CallChange = { status: "invalid", error: "The input could not be checked." };
  // What a person approved as it stood is not changed behind their back.
  const mayChange = !call.approved || call.edit?.by === "person";

  function revise(
    by: string,
    { name = call.name, input = call.input }: { name?: string; input?: unknown },
  ): void {
    if (name !== call.name && !call.approved) change = { ...change, name };
    if (!sameValue(input, call.input)) {
      const edit = call.approved ? call.edit : { by, original: call.edit ? call.edit.original : call.input };
      change = { ...change, input: toJson(input), edit, error: undefined };
    }
    call = { ...call, ...change, checked: call.checked };
  }

  function conclude(outcome: CallChange, more?: Partial<Extract<Happening, { type: "call" }>>): void {
    if (isLive(level)) emit(level, { type: "call", id: call.id, change: { ...change, ...outcome }, ...more });
  }

  try {
    for (const placed of mayChange ? allHooks(level, "beforeTool") : []) {
      if (!isLive(level)) return;
      const { hook, owner } = placed;
      blame = { status: "blocked", refusedBy: hook.name, error: "A check failed." };
      const steer = await hook.beforeTool?.(hookArgs(level, owner, { call }));
      if (!steer || !isLive(level)) continue;
      revise(hook.name, steer);
      if (steer.block !== undefined)
        conclude({ status: "blocked", refusedBy: hook.name, error: steer.block });
      obeyStop(placed, steer.stop);
      if (steer.block !== undefined) return;
    }

    for (let revised = !mayChange; isLive(level); revised = true) {
      blame = { status: "invalid", error: "The input could not be checked." };
      const parsed = await parseCall(level, call);
      if (parsed.error !== undefined) return conclude({ status: "invalid", error: parsed.error });
      const { by, decision } = await judge(level, call, parsed, (name) => {
        blame = { status: "denied", refusedBy: name, error: "A check failed." };
      });

      if (decision.type === "deny") {
        const { reason } = decision;
        const denial: CallChange = { status: "denied", refusedBy: by, ...(reason && { error: reason }) };
        const wasLive = isLive(level);
        conclude(denial);
        const stopped = {
          by: "permission",
          permission: by,
          call: { ...call, ...change, ...denial },
        } as const;
        if (decision.stop && wasLive) stop(rootOf(level), { ...stopped, ...(reason && { reason }) });
        return;
      }
      // A rule that changes the input has every rule look at the new one.
      if (decision.input !== undefined && !revised) {
        revise(by, { input: decision.input });
        continue;
      }
      if (decision.type === "ask") return conclude({ status: "waiting" }, { prompt: "permission" });
      level.cleared.set(call.id, { input: parsed.input, result: decision.result });
      return conclude({});
    }
  } catch (error) {
    conclude(blame);
    fail(level, error);
  }
}
