import { nanoid } from "nanoid";
import { create } from "zustand";
import { persist } from "zustand/middleware";

/** The names of the models that the dev server can reach. */
export interface Offered {
  claude?: string;
  compatible?: string;
}

export type ModelChoice = "stand-in" | keyof Offered;

export interface Settings {
  loop: "page" | "server";
  /** Unset until the person chooses. */
  choice?: ModelChoice;
  /** An OpenAI-compatible server that the page calls itself. The dev server never hears of it. */
  endpoint?: { baseURL: string; model: string };
  chatId: string;
}

export const offered: Offered = await fetch("/api/models").then((response) => response.json());

export const useSettings = create<Settings>()(
  persist((): Settings => ({ loop: "page", chatId: nanoid() }), { name: "haltwise-demo" }),
);

// This also saves a first visit's chat id, which a reload needs.
useSettings.setState(({ choice }) => ({
  choice: choice === "claude" && !offered.claude ? undefined : choice,
}));

export const useModelChoice = (): ModelChoice =>
  useSettings(({ choice }) => choice ?? (offered.claude ? "claude" : "stand-in"));

export const openChat = (chatId = nanoid()): void => void useSettings.setState({ chatId });
