import { memoryStore, remoteAgent, tool } from "haltwise";
import { createHandler } from "haltwise/server";
import * as z from "zod";
import { stage } from "../stage.ts";

export const URL = "https://app.test/agent";

/** A tool that the page or a person answers. */
export const pageTool = (name) => tool({ name, description: name, input: z.looseObject({}) });

export const texts = (state) =>
  state.messages.map(({ parts }) => parts.map((part) => part.text ?? part.name).join(""));

/** Passes a body through `edit`, which gets each SSE event and returns false to close the stream before it. */
export function tap(response, edit) {
  let rest = "";
  const events = new TransformStream({
    transform(chunk, controller) {
      const whole = (rest + chunk).split(/(?<=\n\n)/);
      rest = whole.at(-1).endsWith("\n\n") ? "" : whole.pop();
      for (const event of whole) {
        if (edit(event) === false) return controller.terminate();
        controller.enqueue(event);
      }
    },
    flush(controller) {
      if (rest && edit(rest) !== false) controller.enqueue(rest);
    },
  });
  const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(events);
  return new Response(body.pipeThrough(new TextEncoderStream()), response);
}

/** A handler for `agent`, and ways to reach it. The owner is the `x-user` header, or "a". */
export function host(agent, options = {}) {
  const store = options.store ?? memoryStore();
  const make = () =>
    createHandler({
      agent,
      store,
      authorize: ({ headers }) => ({ owner: headers.get("x-user") ?? "a" }),
      ...options,
    });
  const server = {
    store,
    handle: make(),
    /** Each request's method, with the type of its command. */
    seen: [],
    /** Every byte that the handler has sent. */
    wire: "",
    restart() {
      server.handle = make();
    },
    async fetch(url, init) {
      server.seen.push(init.body ? JSON.parse(init.body).type : init.method);
      return tap(await server.handle(new Request(url, init)), (event) => {
        server.wire += event;
      });
    },
    remote: (more = {}) => remoteAgent({ url: URL, fetch: server.fetch, ...more }),
    open: (more = {}, id = "t") => server.remote(more).thread({ id }),
    post: (body, { path = "t", headers = {} } = {}) =>
      server.handle(
        new Request(`${URL}/${path}`, {
          method: "POST",
          headers: { "content-type": "application/json", ...headers },
          body: typeof body === "string" ? body : JSON.stringify(body),
        }),
      ),
  };
  return server;
}

/** A scripted agent behind a handler. */
export function serve(script, agentOptions = {}, handlerOptions = {}) {
  const staged = stage(script, agentOptions);
  return Object.assign(host(staged.agent, handlerOptions), staged);
}
