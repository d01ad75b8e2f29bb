import { setImmediate } from "node:timers/promises";
import { createAgent, type Model } from "haltwise";
import { anthropic, type ProviderOptions } from "haltwise/anthropic";
import { openai, openaiCompatible } from "haltwise/openai";
import {
  type FakeApi,
  fakeAnthropic,
  fakeChatCompletions,
  fakeResponses,
  type ScriptedReply,
} from "haltwise/testing";
import { look, NO_LIMIT, times } from "./cast.ts";
import { checkRun, type Path } from "./measure.ts";

interface Provider {
  make(options: ProviderOptions & { baseURL: string }): Model;
  fake(script: readonly ScriptedReply[]): FakeApi<unknown>;
}

const PROVIDERS: Record<string, Provider> = {
  anthropic: { make: anthropic, fake: fakeAnthropic },
  openai: { make: openai, fake: fakeResponses },
  openaiCompatible: { make: openaiCompatible, fake: fakeChatCompletions },
};

/** The fake API checks the first run. Later runs get its bytes again, so that its own work is not timed. */
async function recorded({ make, fake }: Provider, script: readonly ScriptedReply[]) {
  const api = fake(script);
  const replies: Uint8Array[][] = [];
  let requests = 0;

  async function fetch(url: string, init: RequestInit): Promise<Response> {
    const turn = requests++ % script.length;
    replies[turn] ??= await chunksOf(await api.fetch(url, init));
    // A real fetch reads the whole body.
    await setImmediate(Buffer.byteLength(String(init.body)));
    const chunks = replies[turn].values();
    const pull = (body: ReadableStreamDefaultController): void => {
      const { done, value } = chunks.next();
      if (done) body.close();
      else body.enqueue(value);
    };
    return new Response(new ReadableStream({ pull }));
  }

  const model = make({ model: "bench", baseURL: "http://bench.test", maxTokens: NO_LIMIT, fetch });
  const agent = createAgent({ model, tools: [look], limit: NO_LIMIT });
  const work = async (): Promise<void> => checkRun(await agent.run("Go"), script.length - 1);
  await work();
  return work;
}

async function chunksOf({ body }: Response): Promise<Uint8Array[]> {
  const chunks: Uint8Array[] = [];
  await body?.pipeTo(new WritableStream({ write: (chunk) => void chunks.push(chunk) }));
  return chunks;
}

export const providerPaths: Path[] = Object.entries(PROVIDERS).flatMap(([name, provider]) => [
  {
    name: `\`${name}\`, a run`,
    unit: "turns",
    size: 20,
    prepare: (turns) =>
      recorded(provider, [
        ...times(turns - 1, (page) => ({ calls: [{ name: "look", input: { page } }] })),
        "Done.",
      ]),
  },
  {
    name: `\`${name}\`, a reply`,
    unit: "deltas",
    size: 2000,
    prepare: (deltas) => recorded(provider, [{ text: times(deltas, () => " word") }]),
  },
]);
