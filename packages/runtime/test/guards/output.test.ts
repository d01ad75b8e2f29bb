import { memoryStore, textOf } from "haltwise";
import { expect, test } from "vitest";
import * as z from "zod";
import { calling, gate, spyTool, stage, statuses, when } from "../stage.ts";
import { approveWithReloads, notesIn, scripted, times } from "./rig.ts";

const output = z.object({ city: z.string(), nights: z.number().int().default(1) });
const GOOD = '{"city":"Oslo"}';
const OSLO = { city: "Oslo", nights: 1 };

test.each([GOOD, `\`\`\`json\n${GOOD}\n\`\`\``, ` \`\`\`JSON\n${GOOD}\`\`\`\n`])(
  "parses %j into the answer",
  async (text) => {
    const { agent, requests } = stage([text], { output });
    expect(await agent.run("Plan")).toMatchObject({ answer: OSLO, stopped: { by: "reply" } });
    expect(requests[0].output_config.format.schema.properties).toHaveProperty("city");
  },
);

test.each([
  ['{"nights":2}', "city: Invalid input"],
  ["Oslo it is", "not valid JSON"],
  ["", "not valid JSON"],
  ["[".repeat(200) + "]".repeat(200), "levels deep"],
])("tells the model what was wrong with its answer (%#)", async (text, issue) => {
  const { agent, sent } = stage([text, GOOD], { output });
  expect((await agent.run("Plan")).answer).toEqual(OSLO);
  expect(sent()).toContain(issue);
});

test("stops at the third failure with the issues and the raw text, and can be resumed", async () => {
  const thread = stage([...times(4, '{"nights":2}'), GOOD], { output }).agent.thread();
  const state = await thread.send("Plan");
  expect(state.stopped).toEqual({ by: "output", attempts: 3, issues: expect.stringContaining("city") });
  expect([state.answer, state.turns, textOf(state.messages.at(-1))]).toEqual([undefined, 3, '{"nights":2}']);
  expect((await thread.resume()).answer).toEqual(OSLO);
});

test("tool calls, approvals and reloads between failures do not reset their count", async () => {
  const { agent } = scripted((_, n) => (n % 2 ? calling("look") : "{}"), {
    output,
    tools: [spyTool("look")],
    permissions: [],
  });
  const { state } = await approveWithReloads(agent, memoryStore());
  expect(state).toMatchObject({ turns: 5, stopped: { by: "output", attempts: 3 } });
});

test("corrections count towards the limit, and a valid answer on the last turn wins", async () => {
  expect((await scripted(["{}", "{}"], { output, limit: 2 }).agent.run("Plan")).stopped.by).toBe("limit");
  expect((await scripted(["{}", GOOD], { output, limit: 2 }).agent.run("Plan")).answer).toEqual(OSLO);
});

test("does not take a reply that was cut short for an answer, then or on resume", async () => {
  const script = [{ text: '{"city":"Bergen"}', end: { reason: "max_tokens" } }, GOOD];
  const thread = scripted(script, { output }).agent.thread();
  expect(await thread.send("Plan")).toMatchObject({ answer: undefined, stopped: { by: "model" } });
  expect((await thread.resume()).answer).toEqual(OSLO);
});

test.each([null, 0, false, ""])("keeps the answer %j", async (value) => {
  const { agent } = scripted([JSON.stringify(value)], { output: z.literal(value) });
  expect((await agent.run("Go")).answer).toBe(value);
});

test("saves an answer that its schema turns into something that JSON refuses", async () => {
  const { agent } = scripted(['"12"'], { output: z.string().transform(BigInt) });
  expect(await agent.thread({ store: memoryStore() }).send("Go")).toMatchObject({
    answer: "12",
    stopped: { by: "reply" },
  });
});

test("a stop during a slow validation wins", async () => {
  const { promise, open } = gate();
  const thread = scripted([GOOD], { output: output.refine(() => promise) }).agent.thread();
  const run = thread.send("Plan");
  await when(thread, ({ messages }) => messages.length === 2);
  await thread.stop();
  open(true);
  expect(await run).toMatchObject({ answer: undefined, stopped: { by: "abort" } });
  expect(notesIn(thread.state)).toEqual([]);
});

test("a schema that throws ends the run with an error", async () => {
  const broken = output.refine(() => {
    throw new Error("Lookup failed");
  });
  await expect(scripted([GOOD], { output: broken }).agent.run("Plan")).rejects.toThrow("Lookup failed");
});

test("validates what a tool gives to finish, and the model can try again", async () => {
  const submit = spyTool("submit", (input, { finish }) => finish(input));
  const script = [calling(["submit", { nights: 2 }]), calling(["submit", { city: "Oslo" }])];
  const state = await stage(script, { output, tools: [submit] }).agent.run("Plan");
  expect(statuses(state)).toEqual(["failed", "done"]);
  expect(state).toMatchObject({ status: "finished", answer: OSLO });
});

test("refuses thread.finish with an answer that does not fit", async () => {
  const thread = scripted([], { output }).agent.thread();
  await expect(thread.finish({})).rejects.toThrow(/does not fit the output schema.*city/);
  expect((await thread.finish({ city: "Oslo" })).answer).toEqual(OSLO);
});
