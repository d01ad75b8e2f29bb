import { ModelError } from "haltwise";
import { fakeAnthropic, fakeChatCompletions, fakeResponses } from "haltwise/testing";
import { afterEach, describe, expect, it, vi } from "vitest";
import { respond, WIRES } from "./wire.ts";

afterEach(() => void vi.useRealTimers());

const text = (text) => ({ type: "text", text });
const user = (...content) => ({ role: "user", content });
const assistant = (...content) => ({ role: "assistant", content });
const call = (more?) => ({ type: "tool_use", id: "a", name: "look", input: {}, ...more });
const result = (tool_use_id = "a") => ({ type: "tool_result", tool_use_id, content: "seen" });
const HI = user(text("Hi"));
const LOOK = { name: "look", input_schema: { type: "object" } };
const after = (...messages) => ({ messages: [HI, ...messages] });
const format = (schema) => ({ output_config: { format: { type: "json_schema", schema } } });

const post = (api, body, init?) =>
  api.fetch("/", {
    method: "POST",
    body: JSON.stringify({ model: "m", max_tokens: 99, messages: [HI], ...body }),
    ...init,
  });

describe("fakeAnthropic", () => {
  it.each([
    ["a call with no result", after(assistant(call()), HI), /without tool_result/],
    ["a call at the end", after(assistant(call())), /without tool_result/],
    ["text before a result", after(assistant(call()), user(text("So"), result())), /without tool_result/],
    ["two results for a call", after(assistant(call()), user(result(), result())), /unexpected tool_result/],
    ["a result with no call", after(assistant(text("So")), user(result())), /unexpected tool_result/],
    [
      "an id used twice",
      after(assistant(call()), user(result()), assistant(call()), user(result())),
      /unique/,
    ],
    ["an illegal id", after(assistant(call({ id: "a.b" })), user(result("a.b"))), /tool_use\.id/],
    ["an illegal name", after(assistant(call({ name: "a b" })), user(result())), /tool_use\.name/],
    ["input that is no object", after(assistant(call({ input: [] })), user(result())), /must be an object/],
    ["blank text", after(assistant(text(" ")), HI), /non-whitespace/],
    ["an empty message", after(assistant(), HI), /non-empty/],
    ["no message", { messages: [] }, /at least one/],
    ["a prefill", after(assistant(text("So"))), /prefill/],
    ["a search left open", after(assistant(call({ type: "server_tool_use" })), HI), /without its result/],
    ["the assistant's document", after(assistant({ type: "document" }), HI), /belong to the user/],
    ["the user's citations", { messages: [user({ ...text("Hi"), citations: [] })] }, /citations/],
    ["half a surrogate pair", { system: "\ud83d" }, /surrogate/],
    ["sampling", { temperature: 1 }, /temperature/],
    ["a forced tool", { tools: [LOOK], tool_choice: { type: "any" } }, /forced/],
    ["null tools", { tools: null }, /must be a list/],
    ["a tool given twice", { tools: [LOOK, LOOK] }, /unique/],
    ["an unknown field of a tool", { tools: [{ ...LOOK, run: 1 }] }, /tools\.0\.run/],
    ["a union as input", { tools: [{ ...LOOK, input_schema: { type: "object", anyOf: [] } }] }, /top level/],
    ["an open object as output", format({ type: "object" }), /additionalProperties/],
    ["bounds in the output", format({ type: "array", items: { type: "number", minimum: 1 } }), /minimum/],
    ["a recursive output", format({ type: "array", items: { $ref: "#" } }), /recursive/],
    ["drop_block with no beta", { thinking: { type: "adaptive", block_binding: {} } }, /block_binding/],
  ])("refuses %s", async (_, body, message) => {
    const api = fakeAnthropic(["Hello"]);
    const response = await post(api, body);
    expect([response.status, api.refusals]).toEqual([400, [expect.stringMatching(message)]]);
    expect((await post(api, {})).status).toBe(200);
  });

  it("binds thinking to its text and to all before it, whichever fake signed it", async () => {
    const { reply } = await respond(
      WIRES.messages.model(fakeAnthropic([{ reasoning: "Hm", text: "So" }]).fetch),
    );
    const block = reply.parts[0].replay.data;
    const api = fakeAnthropic(() => "Done");
    const history = (thinking, first = text("Hello")) => ({
      messages: [user(first), assistant(thinking, text("So")), HI],
    });
    await post(api, history(block, { ...text("Hello"), cache_control: { type: "ephemeral" } }));
    expect(api.refusals).toEqual([]);
    await post(api, history({ ...block, thinking: "Changed" }));
    await post(api, history({ ...block, signature: "forged" }));
    await post(api, history(block, text("Changed")));
    await post(api, { ...history(block), tools: [LOOK] });
    expect(api.refusals.map((message) => message.includes("different conversation"))).toEqual([
      false,
      false,
      true,
      true,
    ]);
  });

  it("answers a scripted error with its status", async () => {
    const api = fakeAnthropic([new ModelError("Busy", { status: 429, retryAfterMs: 50 })]);
    const model = WIRES.messages.model(api.fetch);
    expect((await respond(model)).error).toMatchObject({ status: 429, retryable: true, retryAfterMs: 50 });
    expect((await respond(model)).error).toMatchObject({
      retryable: false,
      message: expect.stringMatching(/no reply for request 2/),
    });
  });

  it("rejects on an abort while its script is still thinking", async () => {
    const controller = new AbortController();
    const response = post(
      fakeAnthropic(() => new Promise(() => {})),
      {},
      { signal: controller.signal },
    );
    controller.abort();
    await expect(response).rejects.toMatchObject({ name: "AbortError" });
  });

  it("paces its deltas, and an abort fails the body and clears the timer", async () => {
    vi.useFakeTimers();
    const controller = new AbortController();
    const response = await post(
      fakeAnthropic([{ text: [..."slow"] }], { delayMs: 50 }),
      {},
      { signal: controller.signal },
    );
    const body = response.text().catch((error) => error.name);
    await vi.advanceTimersByTimeAsync(120);
    controller.abort();
    expect([await body, vi.getTimerCount()]).toEqual(["AbortError", 0]);
  });
});

it("the fakes of OpenAI refuse a call with no result and a result with no call", async () => {
  const chat = fakeChatCompletions([]);
  const tool_calls = [{ id: "a", function: { name: "look", arguments: "{}" } }];
  await post(chat, after({ role: "assistant", tool_calls }, HI));
  await post(chat, after({ role: "tool", tool_call_id: "a", content: "" }));
  const responses = fakeResponses([]);
  await post(responses, { input: [{ type: "function_call", call_id: "a", name: "look", arguments: "{}" }] });
  await post(responses, { input: [{ type: "function_call_output", call_id: "a" }] });
  for (const { refusals } of [chat, responses])
    expect(refusals.join()).toMatch(/have no result.*No open call/);
});
