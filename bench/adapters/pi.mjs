import { Agent } from "@earendil-works/pi-agent-core";
import { createModels } from "@earendil-works/pi-ai/models";
import { anthropicProvider } from "@earendil-works/pi-ai/providers/anthropic";
import * as z from "zod";

export function createAgent({ fetch, baseURL, apiKey, model, maxTokens, system, tools }) {
  const models = createModels();
  models.setProvider(anthropicProvider());
  const streamFn = (model, context, options) =>
    models.streamSimple(model, context, { ...options, fetch, apiKey, maxTokens });
  const initialState = {
    systemPrompt: system,
    model: { ...models.getModel("anthropic", model), baseUrl: baseURL },
    // pi takes JSON Schema and checks it itself; zod runs as well so that the work is the same.
    tools: tools.map((t) => ({
      name: t.name,
      label: t.name,
      description: t.description,
      parameters: z.toJSONSchema(t.schema),
      prepareArguments: (args) => t.schema.parse(args),
      execute: async (_id, args) => ({
        content: [{ type: "text", text: await t.execute(args) }],
        details: {},
      }),
    })),
  };
  return async (prompt, onText) => {
    const agent = new Agent({ initialState, streamFn });
    agent.subscribe(({ assistantMessageEvent: event }) => {
      if (event?.type === "text_delta") onText(event.delta);
    });
    await agent.prompt(prompt);
    if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
  };
}
