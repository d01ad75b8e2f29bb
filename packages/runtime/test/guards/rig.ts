import { createAgent, graph } from "haltwise";
import { scriptedModel } from "haltwise/testing";

/** An agent on a scripted model, with the requests that the model gets. */
export function scripted(script, { price, maxTokens, ...options } = {}) {
  const model = Object.assign(scriptedModel(script, { price }), { maxTokens });
  const errors = [];
  const agent = createAgent({ model, onError: (error) => errors.push(error), ...options });
  return { agent, errors, requests: model.requests };
}

/** A graph that runs `nodes` side by side, after a first node that answers at once. */
export function fanOut(nodes, options) {
  const start = scripted(() => ({ text: "Go", usage: { inputTokens: 0, outputTokens: 0 } }), {
    price: { input: 0, output: 0 },
  }).agent;
  const edges = Object.keys(nodes).map((to) => ({ from: "start", to }));
  return graph({ nodes: { start, ...nodes }, entry: "start", edges, ...options });
}

/** Sends a message and allows every prompt, opening the thread afresh from its store for each answer. */
export async function approveWithReloads(agent, store, text = "Go") {
  let thread = agent.thread({ id: "reloaded", store });
  await thread.send(text);
  for (let prompt = thread.state.prompts[0]; prompt; prompt = thread.state.prompts[0]) {
    await thread.release();
    thread = agent.thread({ id: "reloaded", store });
    await thread.answer(prompt.call.id, { type: "allow" });
  }
  return thread;
}

export const notesIn = ({ messages }) =>
  messages.flatMap(({ parts }) => parts).flatMap((part) => (part.type === "note" ? part.text : []));

export const times = (count, item) => Array.from({ length: count }, () => item);

export const tokensOf = ({ inputTokens, outputTokens }) => inputTokens + outputTokens;
