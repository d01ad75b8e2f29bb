import type { JsonSchema } from "../loop/schema.ts";
import { type FakeApi, type FakeOptions, type FakeReply, fakeApi } from "./fake-server.ts";
import type { Script } from "./scripted-model.ts";

interface FunctionTool {
  name: string;
  description?: string;
  parameters?: JsonSchema;
}

/** The body of a request for a chat completion. */
export interface ChatRequestBody {
  model: string;
  messages: {
    role: "system" | "user" | "assistant" | "tool";
    content: string | Record<string, unknown>[] | null;
    tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
    tool_call_id?: string;
    reasoning_content?: string;
  }[];
  tools?: { type: "function"; function: FunctionTool }[];
  max_tokens?: number;
  max_completion_tokens?: number;
  [field: string]: unknown;
}

/** The body of a request to the Responses API. */
export interface ResponsesRequestBody {
  model: string;
  instructions?: string;
  input: {
    type?: string;
    role?: string;
    call_id?: string;
    name?: string;
    arguments?: string;
    [field: string]: unknown;
  }[];
  tools?: ({ type: string } & FunctionTool)[];
  max_output_tokens?: number;
  [field: string]: unknown;
}

type Faults = Generator<string, undefined>;

const NAME = /^[\w-]{1,64}$/;

function* toolFaults(tools: readonly FunctionTool[]): Faults {
  for (const { name, parameters = { type: "object" } } of tools) {
    const { type, oneOf, anyOf, allOf } = parameters;
    if (!NAME.test(name)) yield `Invalid function name "${name}".`;
    if (type !== "object" || oneOf || anyOf || allOf)
      yield `The schema of "${name}" must be a plain object at the top.`;
  }
}

/** Checks that each call has one result, before anything else is said. */
function callLedger(maxIdLength: number) {
  const seen = new Set<string>();
  const open = new Set<string>();
  return {
    *call(id = "", name = "", json = ""): Faults {
      if (!id || id.length > maxIdLength || seen.has(id))
        yield `The call id "${id}" is blank, too long or repeated.`;
      if (!NAME.test(name)) yield `Invalid function name "${name}".`;
      try {
        JSON.parse(json);
      } catch {
        yield `The arguments of call ${id} are not JSON.`;
      }
      seen.add(id);
      open.add(id);
    },
    *result(id = ""): Faults {
      if (!open.delete(id)) yield `No open call has the id "${id}".`;
    },
    *settled(): Faults {
      if (open.size) yield `These calls have no result: ${[...open]}.`;
    },
  };
}

function* chatFaults({ messages, tools }: ChatRequestBody, reasoned: Map<string, string>): Faults {
  if (!messages?.length) return void (yield "messages must not be empty.");
  if (tools?.length === 0) yield "tools must not be empty.";
  yield* toolFaults(tools?.map((tool) => tool.function) ?? []);
  const ledger = callLedger(40);
  for (const { role, content, tool_calls, tool_call_id, reasoning_content } of messages) {
    yield* role === "tool" ? ledger.result(tool_call_id) : ledger.settled();
    if (!content?.length && !tool_calls?.length && role !== "tool")
      yield `A message of the ${role} is empty.`;
    for (const { id, function: call } of tool_calls ?? []) {
      yield* ledger.call(id, call.name, call.arguments);
      if (reasoned.has(id) && reasoned.get(id) !== reasoning_content)
        yield "reasoning_content must be passed back.";
    }
  }
  yield* ledger.settled();
}

function* responsesFaults({ input, tools = [] }: ResponsesRequestBody): Faults {
  if (!input?.length) return void (yield "input must not be empty.");
  yield* toolFaults(tools.filter(({ type }) => type === "function"));
  const ledger = callLedger(64);
  for (const [at, item] of input.entries()) {
    if (item.type === "function_call") yield* ledger.call(item.call_id, item.name, item.arguments);
    if (item.type === "function_call_output") yield* ledger.result(item.call_id);
    if (item.role === "user") yield* ledger.settled();
    if (item.type !== "reasoning") continue;
    if (item.encrypted_content !== `sealed_${item.id}`)
      yield `The encrypted content of ${item.id} could not be verified.`;
    if (!input[at + 1] || input[at + 1]?.role === "user")
      yield `${item.id} was provided without its required following item.`;
  }
  yield* ledger.settled();
}

const callId = ({ key, calls }: FakeReply, at: number): string => calls[at]?.id ?? `call_${key}_${at}`;

/** The reason for an early end, under an API's own names. */
const earlyEnd = ({ end }: FakeReply, maxTokens: string): string | undefined =>
  typeof end === "object"
    ? ({ max_tokens: maxTokens, refusal: "content_filter" }[end.reason] ?? end.reason)
    : undefined;

/** A fake of chat completions. Like DeepSeek, it wants the reasoning back that led to a call. */
export function fakeChatCompletions(
  script: Script<ChatRequestBody>,
  options?: FakeOptions,
): FakeApi<ChatRequestBody> {
  const reasoned = new Map<string, string>();
  const chunk = (delta: object, finish_reason: string | null = null): object => ({
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason }],
  });
  return fakeApi(
    {
      refusal: (body) => chatFaults(body, reasoned).next().value,
      maxTokens: (body) => body.max_completion_tokens ?? body.max_tokens,
      events(reply) {
        const { reasoning, deltas, calls, usage } = reply;
        if (reasoning && calls.length && !calls[0]?.id) reasoned.set(callId(reply, 0), reasoning);
        const counts = {
          prompt_tokens: usage.inputTokens,
          completion_tokens: usage.outputTokens,
          prompt_tokens_details: { cached_tokens: usage.cacheReadTokens },
        };
        return {
          content: [
            chunk({ role: "assistant", reasoning_content: reasoning }),
            ...deltas.map((content) => chunk({ content })),
            ...calls.flatMap(({ name, json }, index) => [
              chunk({
                tool_calls: [
                  { index, id: callId(reply, index), type: "function", function: { name, arguments: "" } },
                ],
              }),
              chunk({ tool_calls: [{ index, function: { arguments: json } }] }),
            ]),
          ],
          ending: [
            chunk({}, earlyEnd(reply, "length") ?? (calls.length ? "tool_calls" : "stop")),
            { object: "chat.completion.chunk", choices: [], usage: counts },
            "[DONE]",
          ],
        };
      },
    },
    script,
    options,
  );
}

function responseItems(reply: FakeReply): [item: object, event: string, deltas: readonly string[]][] {
  const { index, reasoning, deltas, calls } = reply;
  const items: ReturnType<typeof responseItems> = [];
  if (reasoning !== undefined) {
    const summary = reasoning ? [{ type: "summary_text", text: reasoning }] : [];
    const item = { type: "reasoning", id: `rs_${index}`, summary, encrypted_content: `sealed_rs_${index}` };
    items.push([item, "reasoning_summary_text", [reasoning]]);
  }
  if (deltas.length) {
    const content = [{ type: "output_text", text: deltas.join(""), annotations: [] }];
    items.push([{ type: "message", id: `msg_${index}`, role: "assistant", content }, "output_text", deltas]);
  }
  calls.forEach(({ name, json }, at) => {
    const item = {
      type: "function_call",
      id: `fc_${index}_${at}`,
      call_id: callId(reply, at),
      name,
      arguments: json,
    };
    items.push([{ ...item, status: "completed" }, "function_call_arguments", [json]]);
  });
  return items;
}

/** A fake of OpenAI's Responses API. */
export function fakeResponses(
  script: Script<ResponsesRequestBody>,
  options?: FakeOptions,
): FakeApi<ResponsesRequestBody> {
  return fakeApi(
    {
      refusal: (body) => responsesFaults(body).next().value,
      maxTokens: (body) => body.max_output_tokens,
      events(reply) {
        const items = responseItems(reply);
        const reason = earlyEnd(reply, "max_output_tokens");
        const status = reason ? "incomplete" : "completed";
        const { inputTokens, outputTokens, cacheReadTokens } = reply.usage;
        const response = {
          status,
          output: items.map(([item]) => item),
          incomplete_details: reason ? { reason } : null,
          usage: {
            input_tokens: inputTokens,
            output_tokens: outputTokens,
            input_tokens_details: { cached_tokens: cacheReadTokens },
          },
        };
        return {
          content: items.flatMap(([item, event, deltas], output_index) => [
            { type: "response.output_item.added", output_index, item },
            ...deltas.map((delta) => ({
              type: `response.${event}.delta`,
              item_id: Object(item).id,
              output_index,
              summary_index: 0,
              delta,
            })),
            { type: "response.output_item.done", output_index, item },
          ]),
          ending: [{ type: `response.${status}`, response }],
        };
      },
    },
    script,
    options,
  );
}
