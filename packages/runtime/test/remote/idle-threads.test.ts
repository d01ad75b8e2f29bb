import { ask, createAgent, memoryStore } from "haltwise";
import { threadKey } from "haltwise/server";
import { scriptedModel } from "haltwise/testing";
import { describe, expect, it, vi } from "vitest";
import { calling, decide, spyTool, statuses } from "../stage.ts";
import { host, serve, texts } from "./serve.ts";

const KEY = threadKey("a", "t");

/** A handler whose model always answers `text`. `wholeLoads` gives the threads loaded from their start since it was last asked. */
function talking(text = "Yes") {
  const store = memoryStore();
  const load = vi.spyOn(store, "load");
  const agent = createAgent({ model: scriptedModel(() => ({ text })) });
  function wholeLoads() {
    const ids = load.mock.calls.filter(([, from]) => !from).map(([id]) => id);
    load.mockClear();
    return [...new Set(ids)];
  }
  return Object.assign(host(agent, { store }), { agent, wholeLoads });
}

describe("an idle thread on a handler", () => {
  it("takes its next message without loading its whole log", async () => {
    const server = talking();
    const thread = server.open();
    await thread.send("One");
    server.wholeLoads();
    await thread.send("Two");
    await thread.send("Three");
    expect(server.wholeLoads()).toEqual([]);
    expect(texts(thread.state)).toEqual(["One", "Yes", "Two", "Yes", "Three", "Yes"]);
  });

  it("takes in what another process has added", async () => {
    const server = talking();
    const thread = server.open();
    await thread.send("One");
    await server.agent.thread({ id: KEY, store: server.store }).send("Elsewhere");
    expect(texts(await thread.send("Two"))).toEqual(["One", "Yes", "Elsewhere", "Yes", "Two", "Yes"]);
  });

  it("is not served once it has been deleted from the store", async () => {
    const server = talking();
    await server.open().send("Secret");
    await server.store.delete(KEY);
    server.wire = "";
    expect(texts(await server.open().send("Anew"))).toEqual(["Anew", "Yes"]);
    expect(server.wire).not.toContain("Secret");
  });

  it("is not served when the store cannot confirm it", async () => {
    const server = talking();
    await server.open().send("Secret");
    vi.spyOn(console, "error").mockImplementationOnce(() => {});
    vi.mocked(server.store.load).mockRejectedValueOnce(new Error("Down"));
    await expect(server.open().ready).rejects.toMatchObject({ status: 500 });
  });

  it("runs an approved call with the context of the answer", async () => {
    const pay = spyTool("pay");
    let context = "first";
    const server = serve(
      [calling("pay"), "Paid"],
      { tools: [pay], permissions: [ask("pay")] },
      { authorize: () => ({ owner: "a", context }) },
    );
    const thread = server.open();
    await thread.send("Pay");
    context = "second";
    expect(statuses(await decide(thread, { type: "allow" }))).toEqual(["done"]);
    expect(pay.run.mock.calls.map(([, call]) => call.context)).toEqual(["second"]);
  });

  it("gives a new id to a call that repeats one from before it was idle", async () => {
    const model = scriptedModel((_, index) =>
      index % 2 ? { text: "Done" } : { calls: [{ id: "same", name: "look" }] },
    );
    const thread = host(createAgent({ model, tools: [spyTool("look")] })).open();
    expect((await thread.send("One")).calls[0].id).toBe("same");
    expect((await thread.send("Two")).calls[0].id).not.toBe("same");
  });

  it("gives way to newer ones past four million characters", async () => {
    const server = talking("word ".repeat(300_000));
    const read = (id) => server.handle(new Request(`https://app.test/agent/${id}`)).then((got) => got.text());
    for (const id of ["old", "middle", "new"]) await server.open({}, id).send("Go");
    server.wholeLoads();
    for (const id of ["new", "middle", "old"]) await read(id);
    expect(server.wholeLoads()).toEqual([threadKey("a", "old")]);
  });

  it("is not kept if it alone is past that, and then pushes no other out", async () => {
    const server = talking();
    await server.open({}, "small").send("Go");
    await server.open({}, "large").send("word ".repeat(900_000));
    server.wholeLoads();
    for (const id of ["large", "small"]) await server.open({}, id).ready;
    expect(server.wholeLoads()).toEqual([threadKey("a", "large")]);
  });
});
