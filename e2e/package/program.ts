import { ask, createAgent, describeStop, tool } from "haltwise";
import { anthropic } from "haltwise/anthropic";
import { fakeAnthropic } from "haltwise/testing";
import * as z from "zod";

let bookings = 0;
const book = tool({
  name: "book",
  description: "Book a flight",
  input: z.object({ flight: z.string() }),
  run: () => ++bookings,
});
const { fetch } = fakeAnthropic([
  { calls: [{ name: "book", input: { flight: "TP764" } }] },
  "Nothing is booked.",
]);
const model = anthropic({ model: "claude-sonnet-5-6", apiKey: "test", fetch });
const thread = createAgent({ model, tools: [book], permissions: [ask("book")] }).thread();

const { status, prompts } = await thread.send("Book me a flight");
for (const { call } of prompts) {
  console.log(`${status}: ${call.name} ${call.input.flight}`);
  const { stopped } = await thread.answer(call.id, { type: "deny", reason: "Too dear", stop: true });
  if (stopped) console.log(describeStop(stopped));
}
console.log((await thread.send("Leave it, then")).answer);
console.log(`bookings: ${bookings}`);
