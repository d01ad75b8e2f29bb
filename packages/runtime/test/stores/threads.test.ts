import { ask, createAgent, tool } from "haltwise";
import { scriptedModel } from "haltwise/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { stores } from "./rigs.ts";

/** A store that fails to save from the first batch with an event that `breaksAt` picks, until it is mended. */
function breakable(store, breaksAt) {
  let state = "sound";
  return {
    ...store,
    mend: () => (state = "mended"),
    async append(id, length, events) {
      if (state === "sound" && events.some(breaksAt)) state = "broken";
      if (state === "broken") throw new Error("The disk is full");
      return store.append(id, length, events);
    },
  };
}

function booking({ run = () => "Booked", ...options } = {}) {
  const book = vi.fn(run);
  const model = scriptedModel((_, index) => (index ? "Done" : { calls: [{ name: "book", id: "c" }] }));
  const tools = [tool({ name: "book", description: "Book", input: z.object({}), run: book })];
  return { book, model, agent: createAgent({ model, tools, onError() {}, ...options }) };
}

async function reopen(agent, store) {
  const thread = agent.thread({ id: "t", store });
  await thread.ready;
  return thread.state;
}

const firstCall = (state) => state.messages[1].parts[0];

describe.each(stores)("a thread in %s", (_, emptyStore) => {
  test("asks no model when its message cannot be saved, and takes the message later", async () => {
    const { agent, model } = booking();
    const store = breakable(emptyStore(), () => true);
    const thread = agent.thread({ id: "t", store });
    await expect(thread.send("Book it")).rejects.toThrow("The disk is full");
    expect(model.requests).toEqual([]);

    store.mend();
    const state = await thread.send("Book it");
    expect(state.messages.map(({ role }) => role)).toEqual(["user", "assistant", "assistant"]);
    expect(await reopen(agent, store)).toEqual(state);
  });

  test("starts no tool whose start cannot be saved, and loses nothing when the store is back", async () => {
    const { agent, book } = booking();
    const store = breakable(emptyStore(), (event) => event.change?.status === "running");
    const thread = agent.thread({ id: "t", store });
    const { stopped } = await thread.send("Book it");
    expect(stopped).toMatchObject({ by: "error", error: { message: "The disk is full" } });

    store.mend();
    const state = await thread.resume();
    expect(book).not.toHaveBeenCalled();
    expect(firstCall(state).status).toBe("skipped");
    expect(await reopen(agent, store)).toEqual(state);
  });

  test("keeps a prompt open when its approval cannot be saved", async () => {
    const { agent, book } = booking({ permissions: [ask("book")] });
    const store = breakable(emptyStore(), (event) => event.type === "answer");
    const thread = agent.thread({ id: "t", store });
    await thread.send("Book it");
    await expect(thread.answer("c", { type: "allow" })).rejects.toThrow("The disk is full");
    expect(book).not.toHaveBeenCalled();
    expect(thread.state.prompts).toHaveLength(1);

    store.mend();
    expect((await thread.answer("c", { type: "allow" })).answer).toBe("Done");
    expect(book).toHaveBeenCalledOnce();
  });

  test("holds a result that cannot be saved until the store is back", async () => {
    const { agent, book, model } = booking();
    const store = breakable(emptyStore(), (event) => event.type === "result");
    const thread = agent.thread({ id: "t", store });
    expect((await thread.send("Book it")).stopped.by).toBe("error");
    await expect(thread.resume()).rejects.toThrow("The disk is full");
    expect(model.requests).toHaveLength(1);

    store.mend();
    await thread.resume();
    expect(firstCall(await reopen(agent, store))).toMatchObject({ status: "done", output: "Booked" });
    expect(book).toHaveBeenCalledOnce();
  });

  test("stays deleted when a tool that was running returns", async () => {
    let finish = () => {};
    const { agent, book } = booking({ run: () => new Promise((resolve) => (finish = resolve)) });
    const store = emptyStore();
    const thread = agent.thread({ id: "t", store });
    const sent = thread.send("Book it");
    await vi.waitFor(() => expect(book).toHaveBeenCalled(), { interval: 1 });
    await store.delete("t");
    await thread.stop();
    await sent;
    finish("Booked for a person who asked to be forgotten");
    await new Promise(setImmediate);
    await thread.release();
    expect(await store.list()).toEqual([]);
  });

  test("stores an answer that is not plain JSON in its nearest JSON form", async () => {
    const answer = {
      when: new Date(0),
      big: 10n,
      seats: new Set([1]),
      fares: new Map([["a", 1]]),
      no: undefined,
    };
    answer.self = answer;
    const plain = {
      when: "1970-01-01T00:00:00.000Z",
      big: "10",
      seats: [1],
      fares: [["a", 1]],
      self: "[circular]",
    };

    const store = emptyStore();
    const { agent } = booking();
    await agent.thread({ id: "t", store }).finish(answer);
    expect((await reopen(agent, store)).answer).toStrictEqual(plain);

    await store.delete("t");
    const output = z.object({}).transform(() => answer);
    const parsing = createAgent({ model: scriptedModel(["{}"]), output });
    await parsing.thread({ id: "t", store }).send("Hi");
    expect((await reopen(parsing, store)).answer).toStrictEqual(plain);
  });

  test("runs a call once when two readers approve it together", async () => {
    const { agent, book } = booking({ permissions: [ask("book")] });
    const store = emptyStore();
    await agent.thread({ id: "t", store }).send("Book it");
    await Promise.all([1, 2].map(() => agent.thread({ id: "t", store }).answer("c", { type: "allow" })));
    expect(book).toHaveBeenCalledOnce();
    expect((await reopen(agent, store)).answer).toBe("Done");
  });
});
