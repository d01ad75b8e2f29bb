import { budget, debounce, limitToolCalls, maxToolCalls, stopGuard, trimHistory } from "haltwise";
import { expect, test } from "vitest";
import { spyTool } from "../stage.ts";
import { scripted } from "./rig.ts";

const guards = { budget, debounce, limitToolCalls, maxToolCalls, stopGuard, trimHistory };

test.each([
  ["limitToolCalls", undefined, /takes an object of options: max, stop/],
  ["limitToolCalls", { max: 3 }, /"max".*\{ search: 3 \}/],
  ["limitToolCalls", { max: { search: -1 } }, /"max.search".*not -1/],
  ["limitToolCalls", { max: { search: undefined } }, /"max.search"/],
  ["limitToolCalls", { max: { serch: 1 } }, /"serch".*The tools are: search/],
  ["limitToolCalls", { max: { search: 1 }, stop: "no" }, /"stop".*true or false/],
  ["maxToolCalls", 3, /maxToolCalls\(\).*object/],
  ["maxToolCalls", { max: Number.NaN }, /"max".*not NaN/],
  ["maxToolCalls", { limit: 3 }, /"limit" is not an option/],
  ["debounce", { repeats: 0 }, /"repeats".*1 or more/],
  ["debounce", { repeats: 4 }, /"window".*4 or more/],
  ["budget", {}, /at least one/],
  ["budget", { token: 5 }, /"token" is not an option/],
  ["budget", { tokens: 1.5 }, /"tokens".*whole number/],
  ["budget", { dollars: Number.NaN }, /"dollars".*not NaN/],
  ["budget", { seconds: "5" }, /"seconds".*not "5"/],
  ["budget", { seconds: 1e9 }, /"seconds".*from 0 to/],
  ["budget", { seconds: 5, per: "day" }, /"per".*"run" or "thread"/],
  ["stopGuard", {}, /"check".*function/],
  ["trimHistory", {}, /"maxTokens"/],
  ["trimHistory", { maxTokens: 0 }, /"maxTokens".*not 0/],
])("%s(%o) is refused when the agent is made", (name, options, message) => {
  expect(() => scripted([], { tools: [spyTool("search")], hooks: [guards[name](options)] })).toThrow(message);
});
