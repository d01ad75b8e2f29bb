import { anthropic } from "haltwise/anthropic";
import { runScenario } from "./measure.ts";
import { scenarios } from "./scenarios.ts";
import { STAND_IN_NOTICE, standIn } from "./stand-in.ts";

const { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_MODEL: id = "claude-sonnet-5-6" } = process.env;
const model = apiKey ? anthropic({ model: id, apiKey }) : standIn();

const HEADINGS = ["Model calls", "Tool calls run", "Blocked", "Tokens", "Stopped by"];
const titleWidth = Math.max(...scenarios.map(({ title }) => title.length));

function printRow(title: string, cells: readonly (string | number)[]): void {
  const padded = HEADINGS.map((heading, at) => String(cells[at]).padStart(heading.length));
  console.log([title.padEnd(titleWidth), ...padded].join("  "));
}

console.log(
  apiKey
    ? `One run of each scenario on ${id}. A real model's runs vary.\n`
    : `${STAND_IN_NOTICE}\nSet ANTHROPIC_API_KEY to run them on a real one.\n`,
);
printRow("Scenario", HEADINGS);
for (const scenario of scenarios) {
  const { modelCalls, callsRun, callsBlocked, tokens, stop } = await runScenario(scenario, model);
  printRow(scenario.title, [modelCalls, callsRun, callsBlocked, tokens, stop]);
}
