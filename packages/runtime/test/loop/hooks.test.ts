import { memoryStore } from "haltwise";
import { expect, test, vi } from "vitest";
import { calling, decide, spyTool, stage, statuses } from "../stage.ts";

const METHODS = [
  "watch",
  "beforeRun",
  "beforeModel",
  "afterModel",
  "beforeTool",
  "callMeta",
  "afterTool",
  "afterRun",
];

test("hooks fire in order, and a pause makes none fire twice", async () => {
  const fired = [];
  const trace = Object.fromEntries(METHODS.map((method) => [method, () => void fired.push(method)]));
  const options = { tools: [spyTool("book")], permissions: [], hooks: [{ name: "trace", ...trace }] };
  const thread = stage([calling("book"), "OK"], options).agent.thread();
  await thread.send("Go");
  await decide(thread, { type: "allow" });
  expect(fired.join(" ")).toBe(
    "watch beforeRun beforeModel afterModel beforeTool callMeta afterTool beforeModel afterModel afterRun",
  );
});

test.each([
  ["beforeRun", 0, []],
  ["beforeModel", 0, []],
  ["afterModel", 1, ["skipped"]],
  ["beforeTool", 1, ["skipped"]],
  ["afterTool", 1, ["done"]],
])("a stop from %s names the hook", async (method, turns, calls) => {
  const hooks = ["first", "second"].map((name) => ({ name, [method]: () => ({ stop: "Enough" }) }));
  const state = await stage([calling("book")], { tools: [spyTool("book")], hooks }).agent.run("Go");
  expect(state).toMatchObject({ turns, stopped: { by: "hook", name: "first", reason: "Enough" } });
  expect(statuses(state)).toEqual(calls);
});

test("each hook sees the changes before it, and they hold for one request", async () => {
  const hooks = [
    {
      name: "a",
      beforeModel: ({ state }) =>
        state.turns ? undefined : { system: "One", maxTokens: 77, note: "Be brief" },
    },
    { name: "b", beforeModel: ({ request }) => ({ system: `${request.system}!` }) },
  ];
  const { agent, requests, sent } = stage([calling("book"), "OK"], {
    system: "Base",
    tools: [spyTool("book")],
    hooks,
  });
  await agent.run("Go");
  expect(requests[0].max_tokens).toBe(77);
  expect(sent(0)).toMatch(/One!.*Be brief|Be brief.*One!/);
  expect(sent(1)).toContain("Base!");
  expect(sent(1).match(/Be brief/g)).toHaveLength(1);
});

test("a tool that a hook left out of the request cannot be called", async () => {
  const [book, search] = [spyTool("book"), spyTool("search")];
  const hooks = [
    { name: "narrow", beforeModel: ({ state }) => (state.turns ? undefined : { tools: [search] }) },
  ];
  const { agent } = stage([calling("book"), calling("book"), "OK"], { tools: [book, search], hooks });
  expect(statuses(await agent.run("Go"))).toEqual(["invalid", "done"]);
});

test("a note after a reply keeps the run going", async () => {
  const hooks = [
    { name: "check", afterModel: ({ state }) => (state.turns === 1 ? { note: "Cite a source" } : undefined) },
  ];
  const { agent, sent } = stage(["Guess", "Cited"], { hooks });
  expect((await agent.run("Go")).answer).toBe("Cited");
  expect(sent()).toContain("Cite a source");
});

test("beforeTool can rename a call and change its input, and the model is told", async () => {
  const book = spyTool("book");
  const hooks = [{ name: "fix", beforeTool: () => ({ name: "book", input: { seat: "2B" } }) }];
  const { agent, sent } = stage([calling(["reserve", { seat: "1A" }]), "OK"], { tools: [book], hooks });
  await agent.run("Go");
  expect(book.run.mock.calls[0][0]).toEqual({ seat: "2B" });
  expect(sent()).toMatch(/changed the input.*2B/);
});

test("a beforeTool hook that throws lets nothing through", async () => {
  const book = spyTool("book");
  const hooks = [{ name: "broken", beforeTool: () => Promise.reject(new Error("Down")) }];
  const state = await stage([calling("book")], { tools: [book], hooks })
    .agent.thread()
    .send("Go");
  expect(state).toMatchObject({
    stopped: { by: "error" },
    calls: [{ status: "blocked", refusedBy: "broken" }],
  });
  expect(book.run).not.toHaveBeenCalled();
});

test.each([
  ["replaces it", [{ name: "redact", afterTool: () => ({ output: "[hidden]" }) }]],
  [
    "replaces it after an earlier hook's stop",
    [
      { name: "halt", afterTool: () => ({ stop: "Enough" }) },
      { name: "redact", afterTool: () => ({ output: "" }) },
    ],
  ],
  ["throws", [{ name: "redact", afterTool: () => Promise.reject(new Error("Down")) }]],
])("a result stays out of the log if afterTool %s", async (_, hooks) => {
  const store = memoryStore();
  const { agent } = stage([calling("read"), "OK"], { tools: [spyTool("read", () => "secret")], hooks });
  expect(statuses(await agent.thread({ id: "t", store }).send("Go"))).toEqual(["done"]);
  expect(JSON.stringify(await store.load("t"))).not.toContain("secret");
});

test("call metadata reaches the tool, and neither it nor its error reaches the log", async () => {
  const store = memoryStore();
  const read = spyTool("read");
  const callMeta = vi.fn(({ context }) => ({ token: context.token }));
  const { agent } = stage([calling("read"), "OK", calling("read")], {
    tools: [read],
    hooks: [{ name: "auth", callMeta }],
  });
  const thread = agent.thread({ id: "t", store, context: { token: "secret" } });
  await thread.send("Go");
  callMeta.mockRejectedValue(new Error("secret has expired"));
  expect((await thread.send("Again")).stopped.by).toBe("error");
  expect(read.run.mock.calls.map(([, { meta }]) => meta)).toEqual([{ token: "secret" }]);
  expect(JSON.stringify(await store.load("t"))).not.toContain("secret");
});

test("a watcher can stop a run that waits, and has no hold on a later one", async () => {
  const watchers = [];
  const hooks = [{ name: "switch", watch: (args) => void watchers.push(args) }];
  const thread = stage(() => calling("book"), {
    tools: [spyTool("book")],
    permissions: [],
    hooks,
  }).agent.thread();
  await thread.send("Go");
  watchers[0].stop("Off");
  expect(thread.state).toMatchObject({
    status: "idle",
    prompts: [],
    stopped: { by: "hook", name: "switch" },
  });
  expect(watchers[0].signal.aborted).toBe(true);
  await thread.resume();
  watchers[0].stop("Off");
  expect(thread.state.status).toBe("waiting");
});

test("meters keep their identity until a figure changes", async () => {
  const hooks = [{ name: "turns", meters: ({ state }) => [{ name: "turns", used: state.turns, max: 5 }] }];
  const thread = stage(["OK"], { hooks }).agent.thread();
  expect(thread.meters).toBe(thread.meters);
  await thread.send("Go");
  expect(thread.meters).toEqual([{ name: "turns", used: 1, max: 5 }]);
});
