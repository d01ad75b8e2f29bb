// Sends one message to an example server, and asks in the terminal about each call.
import { createInterface } from "node:readline/promises";
import { describeStop, remoteAgent } from "haltwise";

const [message, id = "first"] = process.argv.slice(2);
const token = process.env.ACCESS_TOKENS?.split(",")[0];
if (!token) throw new Error("ACCESS_TOKENS is not set. See examples/shared/README.md.");

const agent = remoteAgent({
  url: `http://127.0.0.1:${process.env.PORT ?? 8787}/agent`,
  headers: { authorization: `Bearer ${token}` },
});
const thread = agent.thread({ id });
thread.subscribe((_, event) => {
  if (event.type === "text") process.stdout.write(event.delta);
});
await thread.ready;
if (message) await thread.send(message);

const terminal = createInterface(process.stdin, process.stdout);
for (let prompt = thread.state.prompts[0]; prompt; prompt = thread.state.prompts[0]) {
  const { id, name, input } = prompt.call;
  const reply = await terminal.question(`\nRun ${name} with ${JSON.stringify(input)}? [y/N] `);
  await thread.answer(id, reply === "y" ? { type: "allow" } : { type: "deny", stop: true });
}
terminal.close();
if (thread.state.stopped) console.log(`\n${describeStop(thread.state.stopped)}`);
