import { type Agent, type Model, remoteAgent, type Store, type ToolCall } from "haltwise";
import { anthropic } from "haltwise/anthropic";
import { indexedDbStore } from "haltwise/indexeddb";
import { openaiCompatible } from "haltwise/openai";
import { useMemo } from "react";
import { standIn } from "../stand-in/index.ts";
import { type ModelChoice, offered, type Settings, useModelChoice, useSettings } from "./settings.ts";

/** An agent, and the place where its chats are kept. */
export interface Backend<Call extends ToolCall = ToolCall> {
  key: string;
  agent: Agent<unknown, Call>;
  /** Unset when the server keeps the chats. */
  store?: Store;
  chats: Pick<Store, "list" | "delete">;
}

/** A relative `baseURL` leads to `createProxy` on the dev server, which adds the key. */
function pageModel(choice: ModelChoice, endpoint: Settings["endpoint"]): Model | undefined {
  if (choice === "stand-in") return standIn();
  const model = offered[choice];
  if (choice === "claude") return model ? anthropic({ model, baseURL: "/api/claude" }) : undefined;
  if (model) return openaiCompatible({ model, baseURL: "/api/compatible" });
  return endpoint && openaiCompatible(endpoint);
}

/** Follows the two switches. It gives nothing while the chosen model has yet to be set up. */
export function useBackend<Call extends ToolCall>(
  name: "travel" | "pipeline",
  define: (model: Model) => Agent<unknown, Call>,
): Backend<Call> | undefined {
  const loop = useSettings(({ loop }) => loop);
  const endpoint = useSettings(({ endpoint }) => endpoint);
  const choice = useModelChoice();

  return useMemo(() => {
    // Each model has its own chats, so the stand-in's words never show under another name.
    const path = `${name}-${choice}`;
    const key = `${loop} ${path}`;
    if (loop === "server") {
      if (choice !== "stand-in" && !offered[choice]) return undefined;
      const agent = remoteAgent<Agent<unknown, Call>>({ url: `/api/${path}` });
      return { key, agent, chats: agent };
    }
    const model = pageModel(choice, endpoint);
    const store = indexedDbStore({ name: path });
    return model && { key, agent: define(model), store, chats: store };
  }, [name, define, loop, choice, endpoint]);
}
