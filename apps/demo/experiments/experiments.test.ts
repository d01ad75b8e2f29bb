import { createAgent } from "haltwise";
import { expect, test } from "vitest";
import { runScenario } from "./measure.ts";
import { vagueSearch } from "./runaways.ts";
import { scenarios } from "./scenarios.ts";
import { standIn } from "./stand-in.ts";

test("each scenario ends as the docs say", async () => {
  const model = standIn();
  const rows = {};
  for (const scenario of scenarios) {
    const { modelCalls, callsRun, callsBlocked, stop } = await runScenario(scenario, model);
    rows[scenario.title] = [modelCalls, callsRun, callsBlocked, stop];
  }
  expect(rows).toEqual({
    Unguarded: [20, 40, 0, "limit"],
    "debounce, window of 4": [4, 4, 2, "reply"],
    "Clear results": [2, 2, 0, "reply"],
    limitToolCalls: [3, 3, 1, "reply"],
    "All three": [2, 2, 0, "reply"],
    "stopWhenStuck (the default)": [4, 6, 0, "reply"],
    "Endless pages, unguarded": [20, 40, 0, "limit"],
    "Endless pages, debounce": [20, 40, 0, "limit"],
    "Endless pages, limitToolCalls": [3, 3, 1, "reply"],
    "Clear results, impossible output": [4, 2, 0, "output"],
  });
});

test("the stand-in decides from the question and the results that it reads", async () => {
  const reword = { name: "reword", afterTool: () => ({ output: "XY9 for $70, XY1 for $55." }) };
  const agent = createAgent({ ...vagueSearch.options, model: standIn(), hooks: [reword] });
  const { answer, turns } = await agent.run("What is there from Rome to Paris?");
  expect([answer, turns]).toEqual(["From Rome to Paris, I found XY1 for $55.", 2]);
});
