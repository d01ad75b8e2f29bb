// The main thread's CPU time while <Chat> streams Markdown in Chromium, at a usual length and at ten times that.

import { withPage } from "../lib/browser.mjs";
import { bundle } from "../lib/bundle.mjs";

const PAGE = `
  import { createAgent } from "haltwise";
  import { useAgentRun } from "haltwise/react";
  import { Chat } from "haltwise/react/ui";
  import { createElement } from "react";
  import { createRoot } from "react-dom/client";

  globalThis.play = (text) => new Promise((done) => {
    // 40 characters a frame, which is several times as fast as a model writes.
    async function respond(_, stream) {
      for (let at = 0; at < text.length; at += 40) {
        stream.text(text.slice(at, at + 40));
        await new Promise(requestAnimationFrame);
      }
      return { parts: [{ type: "text", text }], end: "done" };
    }
    const agent = createAgent({ model: { respond } });
    function App() {
      const run = useAgentRun(agent);
      globalThis.send = run.send;
      return createElement(Chat, { run });
    }
    createRoot(document.body.appendChild(document.createElement("main"))).render(createElement(App));
    setTimeout(() => send("Write").then(done), 100);
  });`;

const SECTION = `## A day in Oslo

Start at the **opera house**, then take the [ferry](https://example.com) to the islands. Bring a *warm* coat.

- Breakfast by the harbour
- The museum, which opens at \`10:00\`

| Stop | Minutes |
| --- | --- |
| Opera | 45 |

`;

const { code } = await bundle(PAGE);
console.log("| Reply | CPU | For each kB |\n| --- | ---: | ---: |");
for (const kB of [4, 40]) {
  const ms = await withPage(async (page) => {
    await page.addStyleTag({ path: `${import.meta.dirname}/../../packages/react/styles.css` });
    await page.addStyleTag({ content: "main { height: 90vh }" });
    await page.evaluate(`(() => { ${code} })()`);
    const cdp = await page.context().newCDPSession(page);
    await cdp.send("Performance.enable", { timeDomain: "threadTicks" });
    const sections = Math.round((kB * 1000) / SECTION.length);
    await page.evaluate(`play(${JSON.stringify(SECTION.repeat(sections))})`);
    await page
      .locator("table")
      .nth(sections - 1)
      .waitFor();
    const { metrics } = await cdp.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "TaskDuration").value * 1000;
  });
  console.log(`| ${kB} kB | ${ms.toFixed(0)} ms | ${(ms / kB).toFixed(0)} ms |`);
}
