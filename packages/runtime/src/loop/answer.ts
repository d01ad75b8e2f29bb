import { type Message, textOf } from "../thread/message.ts";
import { innerOf } from "../thread/state.ts";
import type { Definition } from "./definition.ts";
import { parseJson, toJson } from "./json.ts";
import { emit, isLive, type Level, stateOf, stop } from "./level.ts";
import { validate } from "./schema.ts";
import { ToolError } from "./tool.ts";

const MAX_OUTPUT_ATTEMPTS = 3;

/** Whether what the person sends during a run is meant for this agent. It is not for an agent used as a tool. */
const hearsPerson = ({ parent, scope }: Level): boolean =>
  !parent || (innerOf(stateOf(parent), scope.at(-1) ?? "")?.kind === "node" && hearsPerson(parent));

/** Whether a queued message or a late result waits for this agent's next turn. */
export const hasNews = (level: Level): boolean =>
  stateOf(level).memory.late.length > 0 || (level.host.journal.state.queued.length > 0 && hearsPerson(level));

/** The model's last word, if it asked for no tool and nothing has been said to it since. */
export function lastWord(level: Level): Message | undefined {
  const last = stateOf(level).messages.at(-1);
  if (last?.role !== "assistant" || last.paused || hasNews(level)) return;
  return last.parts.some(({ type }) => type === "call" || type === "note") ? undefined : last;
}

/** Stops the run if the model has answered in it, or asks for a correction if the answer does not fit. */
export async function acceptReply(level: Level): Promise<void> {
  const reply = lastWord(level);
  if (!reply || !stateOf(level).turns) return;
  const { output } = level.definition();
  if (!output) return stop(level, { by: "reply" });

  // Models without a native format often fence their JSON.
  const json = parseJson(
    textOf(reply)
      .trim()
      .replace(/^```(?:json)?|```$/gi, ""),
  );
  const result = json.issues === undefined ? await validate(output, json.value) : json;
  if (!isLive(level) || lastWord(level) !== reply) return;
  const { issues } = result;
  if (issues === undefined)
    return emit(level, { type: "stop", stopped: { by: "reply" }, answer: storable(result.value) });
  const attempts = stateOf(level).memory.corrections + 1;
  if (attempts >= MAX_OUTPUT_ATTEMPTS) return stop(level, { by: "output", attempts, issues });
  const text = `Your answer does not fit the required format. Reply with corrected JSON alone. Issues: ${issues}`;
  emit(level, { type: "note", text, correction: true });
}

/** An answer keeps its own form, such as a `Date`, unless that would keep the log from being saved. */
function storable(answer: unknown): unknown {
  try {
    JSON.stringify(answer);
    return answer;
  } catch {
    return toJson(answer);
  }
}

/** An answer for `finish`, parsed by the `output` schema if there is one. */
export async function parseAnswer({ output }: Definition, answer: unknown): Promise<unknown> {
  const result = output ? await validate(output, answer) : { value: answer };
  if (result.issues === undefined) return storable(result.value);
  throw new ToolError(`The answer given to finish() does not fit the output schema. ${result.issues}`);
}

export async function finish(level: Level, answer: unknown): Promise<void> {
  const definition = level.definition();
  stop(level, {
    by: "finish",
    answer: definition.output ? await parseAnswer(definition, answer) : storable(answer),
  });
}
