import { createAgent, type Model, memoryStore, remoteAgent } from "haltwise";
import { createHandler } from "haltwise/server";
import { allAtOnce, look, NO_LIMIT, oneByOne, talker } from "./cast.ts";
import { checkRun, type Path } from "./measure.ts";

/** A path through the handler and its client, which can also count the bytes of its responses. */
export interface RemotePath extends Path {
  bytesPerUnit(size: number): Promise<number>;
}

interface Conversation {
  model: Model;
  /** How many messages are sent, and how many calls each leads to. */
  messages: number;
  calls: number;
}

async function converse({ model, messages, calls }: Conversation, tap = (response: Response) => response) {
  const agent = createAgent({ model, tools: [look], limit: NO_LIMIT });
  const handle = createHandler({ agent, store: memoryStore(), authorize: () => ({ owner: "bench" }) });
  const thread = remoteAgent({
    url: "http://bench.test/agent",
    fetch: async (url, init) => tap(await handle(new Request(url, init))),
  }).thread();
  for (let sent = 0; sent < messages; sent++) checkRun(await thread.send("Go on"), calls);
  await thread.release();
}

const remotePath = (
  name: string,
  unit: string,
  size: number,
  plan: (size: number) => Conversation,
): RemotePath => ({
  name,
  unit,
  size,
  prepare(size) {
    const conversation = plan(size);
    return () => converse(conversation);
  },
  async bytesPerUnit(size) {
    let bytes = 0;
    await converse(plan(size), (response) => {
      const counter = new TransformStream<Uint8Array, Uint8Array>({
        transform(chunk, body) {
          bytes += chunk.length;
          body.enqueue(chunk);
        },
      });
      return new Response(response.body?.pipeThrough(counter), response);
    });
    return bytes / size;
  },
});

export const remotePaths = [
  remotePath("The handler, a reply", "deltas", 2000, (deltas) => ({
    model: talker(deltas),
    messages: 1,
    calls: 0,
  })),
  remotePath("The handler, a call a turn", "calls", 50, (calls) => ({
    model: oneByOne(calls),
    messages: 1,
    calls,
  })),
  remotePath("The handler, a thread", "exchanges", 30, (messages) => ({
    model: allAtOnce(1),
    messages,
    calls: 1,
  })),
];
