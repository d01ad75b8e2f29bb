// Evaluates an agent bundle and runs two turns. Runs in Node and in a page.
import { CONFIG, fakeFetch, PROMPT, script, words } from "./wire.mjs";

export async function firstRun(url) {
  const deltas = words(10);
  const fetch = fakeFetch(script([{ name: "weather", args: { city: "Oslo" } }], deltas));
  await (await fetch(CONFIG.baseURL, { body: "" })).text(); // Node loads Response lazily; that is nobody's cost.
  const cities = [];
  let seen = "";
  const cpuStart = globalThis.process?.cpuUsage();
  const start = performance.now();
  const { create } = await import(url);
  const evaluated = performance.now();
  await create({ ...CONFIG, fetch }, async ({ city }) => {
    cities.push(city);
    return "Sunny";
  })(PROMPT, (delta) => {
    seen += delta;
  });
  const end = performance.now();
  const cpu = globalThis.process?.cpuUsage(cpuStart);
  if (cities.join() !== "Oslo" || seen !== deltas.join("")) throw new Error("wrong tool calls or text");
  return {
    "total ms": end - start,
    "evaluate ms": evaluated - start,
    "first run ms": end - evaluated,
    ...(cpu && { "cpu ms": (cpu.user + cpu.system) / 1000 }),
  };
}
