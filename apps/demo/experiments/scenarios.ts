import { debounce, type Hook, limitToolCalls, stopWhenStuck } from "haltwise";
import { clearSearch, endlessPages, impossibleOutput, type Runaway, vagueSearch } from "./runaways.ts";

/** An agent with exactly these guards, and no baseline. */
export interface Scenario {
  title: string;
  runaway: Runaway;
  hooks: readonly Hook[];
}

const threeSearches = limitToolCalls({ max: { search: 3 } });

/** Each changes one thing in the first, or in the one that its title names. */
export const scenarios: readonly Scenario[] = [
  { title: "Unguarded", runaway: vagueSearch, hooks: [] },
  { title: "debounce, window of 4", runaway: vagueSearch, hooks: [debounce({ window: 4 })] },
  { title: "Clear results", runaway: clearSearch, hooks: [] },
  { title: "limitToolCalls", runaway: vagueSearch, hooks: [threeSearches] },
  { title: "All three", runaway: clearSearch, hooks: [debounce({ window: 4 }), threeSearches] },
  { title: "stopWhenStuck (the default)", runaway: vagueSearch, hooks: [stopWhenStuck()] },
  { title: "Endless pages, unguarded", runaway: endlessPages, hooks: [] },
  { title: "Endless pages, debounce", runaway: endlessPages, hooks: [debounce({ window: 4 })] },
  { title: "Endless pages, limitToolCalls", runaway: endlessPages, hooks: [threeSearches] },
  { title: "Clear results, impossible output", runaway: impossibleOutput, hooks: [] },
];
