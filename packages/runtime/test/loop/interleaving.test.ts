import fc from "fast-check";
import { allow, asTool, createAgent, graph, memoryStore, swarm, tool } from "haltwise";
import { anthropic } from "haltwise/anthropic";
import { fakeAnthropic } from "haltwise/testing";
import { expect, test } from "vitest";
import * as z from "zod";

const settle = () => new Promise(setImmediate);

/** A world in which every wait (a stream, a tool, a store, a hook) ends only when the test says so. */
function createWorld(dice) {
  let rolls = 0;
  const roll = (sides) => dice[rolls++ % dice.length] % sides;
  const pending = [];
  const later = () => (roll(3) ? Promise.resolve() : new Promise((resolve) => pending.push(resolve)));
  const memory = memoryStore();
  const world = { roll, pending, memory, ran: [], faults: [], apis: [], approved: new Set(), serial: 0 };
  const slowly =
    (method) =>
    async (...args) => {
      await later();
      const result = await method(...args);
      await later();
      return result;
    };
  world.store = { ...memory, load: slowly(memory.load), append: slowly(memory.append) };

  const work = (name, traits) =>
    tool({
      name,
      description: name,
      input: z.object({ n: z.number() }),
      ...traits,
      async run(_, { callId, state }) {
        world.ran.push(callId);
        if (state.stopped) world.faults.push(`${name} ran after a stop`);
        if (name === "book" && !world.approved.has(callId)) world.faults.push("book ran unapproved");
        const reply = state.messages.at(-1).parts.filter(({ type }) => type === "call");
        if (reply.some((call) => !call.checked || call.approved))
          world.faults.push(`${name} ran before all were decided`);
        const log = await memory.load("t");
        if (!log.some(({ id, change }) => id === callId && change?.status === "running"))
          world.faults.push(`${name} ran unsaved`);
        await later();
        return callId;
      },
    });
  const pick = tool({ name: "pick", description: "pick", input: z.object({ n: z.number() }) });

  world.agent = (inner = []) => {
    const api = fakeAnthropic(({ tools }) => {
      const calls = Array.from({ length: roll(4) }, () => {
        const { name, input_schema } = tools[roll(tools.length)];
        const to = input_schema.properties.to?.enum[0];
        return {
          id: `call_${roll(3)}`,
          name,
          input: { n: world.serial++, task: "Do it", to, message: "Yours" },
        };
      });
      return {
        reasoning: roll(2) ? "Hm" : undefined,
        text: roll(2) ? ["So", "me"] : undefined,
        calls,
        hold: later(),
      };
    });
    world.apis.push(api);
    const helpers = inner.map((agent, at) =>
      asTool(agent, { name: `helper${at}`, description: "Helps", parallel: true }),
    );
    const tools = [work("search", { readOnly: true }), work("book"), pick, ...helpers];
    return createAgent({
      model: anthropic({ model: "claude-sonnet-5-6", apiKey: "test", fetch: api.fetch }),
      tools,
      permissions: tools.filter(({ name }) => name !== "book").map(({ name }) => allow(name)),
      hooks: [{ name: "slow", beforeModel: later, beforeTool: later, afterTool: later }],
      limit: 6,
      onError: (error) => world.faults.push(error),
    });
  };
  return world;
}

function randomShape(world, depth) {
  const { roll } = world;
  const kind = depth ? roll(4) : 0;
  if (kind === 0) return world.agent();
  if (kind === 1) return world.agent([randomShape(world, depth - 1)]);
  const controls = { entry: "n0", limit: 12, onError: (error) => world.faults.push(error) };
  if (kind === 2) return swarm({ agents: { n0: world.agent(), n1: world.agent() }, ...controls });
  const names = Array.from({ length: 2 + roll(3) }, (_, at) => `n${at}`);
  const tree = names.slice(1).map((to, at) => ({ from: names[roll(at + 1)], to }));
  const extra = Array.from({ length: roll(3) }, () => ({
    from: names[roll(names.length)],
    to: names[roll(names.length)],
    when: () => roll(2) === 0,
  }));
  const nodes = Object.fromEntries(names.map((name) => [name, randomShape(world, depth - 1)]));
  return graph({ nodes, edges: [...tree, ...extra], ...controls });
}

const ACTIONS = [
  "send",
  "allow",
  "allow",
  "allow",
  "edit",
  "deny",
  "denyStop",
  "stop",
  "resume",
  "reload",
  "tick",
  "tick",
  "tick",
  "drain",
];

function act(world, thread, action) {
  if (action === "send") return thread.send(`Message ${world.serial++}`);
  if (action === "stop") return thread.stop();
  if (action === "resume") return thread.state.messages.length ? thread.resume() : undefined;
  const { prompts } = thread.state;
  if (!prompts.length) return;
  const { call, kind } = prompts[world.roll(prompts.length)];
  if (action === "deny" || action === "denyStop")
    return thread.answer(call.id, { type: "deny", stop: action === "denyStop" });
  if (kind === "result") return thread.answer(call.id, { type: "result", output: "Picked" });
  world.approved.add(call.id);
  return thread.answer(call.id, {
    type: "allow",
    input: action === "edit" ? { ...call.input, n: world.serial++ } : undefined,
  });
}

/** In the stored log, no turn or call starts between a stop and the next start of its scope. */
function startsAfterStops(log) {
  const stopped = new Set();
  return log.filter(({ type, change, scope = [] }) => {
    const key = scope.join("/");
    if (type === "stop") stopped.add(key);
    if (type === "start") stopped.delete(key);
    const starts = type === "turn" || change?.status === "running";
    return (
      starts &&
      ["", ...scope.map((_, at) => scope.slice(0, at + 1).join("/"))].some((each) => stopped.has(each))
    );
  });
}

async function play(depth, dice, moves) {
  const world = createWorld(dice);
  const agent = randomShape(world, depth);
  const open = () => agent.thread({ id: "t", store: world.store });
  const holders = [open(), open()];
  let unsettled = 0;
  const tick = async () => {
    world.pending.splice(world.roll(world.pending.length || 1), 1)[0]?.();
    await settle();
  };
  const drain = async () => {
    do await tick();
    while (world.pending.length);
  };
  const command = (thread, action) => {
    unsettled++;
    Promise.resolve(act(world, thread, action))
      .catch((error) => world.faults.push(error))
      .finally(() => unsettled--);
  };

  for (const [who, action, pause] of [[0, "send", true], ...moves]) {
    if (action === "tick") await tick();
    else if (action === "drain") await drain();
    else if (action === "reload") {
      holders[who] = open();
      holders[who].subscribe(() => {});
    } else command(holders[who], action);
    if (pause) await settle();
  }
  await drain();
  // Whatever went before, the thread can go on, and comes to rest.
  command(holders[0], "send");
  await drain();

  const reader = agent.thread({ id: "t", store: world.memory });
  await reader.ready;
  expect(world.faults).toEqual([]);
  expect(unsettled).toBe(0);
  expect(new Set(world.ran).size).toBe(world.ran.length);
  expect(world.apis.flatMap(({ refusals }) => refusals)).toEqual([]);
  expect(startsAfterStops(await world.memory.load("t"))).toEqual([]);
  expect(reader.state).toEqual(holders[0].state);
  const { status, stopped, prompts } = reader.state;
  expect(status === "waiting" ? prompts.length > 0 : status === "idle" && stopped.by !== "abort").toBe(true);
  return world.ran.length;
}

const dice = fc.array(fc.nat(9999), { minLength: 97, maxLength: 97 });
const moves = fc.array(fc.tuple(fc.nat(1), fc.constantFrom(...ACTIONS), fc.boolean()), {
  minLength: 10,
  maxLength: 50,
  size: "max",
});
const scale = Number(process.env.PROPERTY_SCALE ?? 1);

test.each([
  ["one agent", 0, 600],
  ["random graphs, swarms and nested agents", 2, 100],
])(
  "two holders of a thread of %s keep every promise, however their commands interleave",
  async (_, depth, runs) => {
    let ran = 0;
    const property = fc.asyncProperty(fc.noShrink(fc.noBias(dice)), moves, async (...given) => {
      ran += await play(depth, ...given);
    });
    await fc.assert(property, { seed: 2027, numRuns: runs * scale });
    expect(ran).toBeGreaterThan(runs);
  },
  60_000 * scale,
);
