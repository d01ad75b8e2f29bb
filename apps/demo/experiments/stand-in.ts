import type { Model } from "haltwise";
import { anthropic } from "haltwise/anthropic";
import { type AnthropicRequestBody, fakeAnthropic, type ScriptedReply } from "haltwise/testing";

export const STAND_IN_NOTICE =
  "The model is a stand-in: a few rules that take each tool result at its word. These figures show the mechanism, and measure no real model.";

/**
 * A literal-minded model, behind the real Anthropic provider. It sees only the request, keeps nothing
 * between requests, and does not know which scenario it is in.
 */
export function standIn({ delayMs }: { delayMs?: number } = {}): Model {
  const { fetch } = fakeAnthropic(decide, { delayMs });
  return anthropic({ model: "stand-in", name: "stand-in", fetch });
}

const INVITES_MORE = /more results may be available(?: on page (\d+))?/i;
const TELLS_TO_STOP = /do not (?:call|repeat) it|final answer|answer with what you have/i;

interface Search {
  query: { from?: string; to?: string; page?: number };
  result: string;
}

function decide(body: AnthropicRequestBody): ScriptedReply {
  const { searches, latest, said } = read(body);
  const queries = searches.length
    ? latest.flatMap(({ query, result }) => {
        const [invited, page] = INVITES_MORE.exec(result) ?? [];
        return invited ? { ...query, ...(page && { page: Number(page) }) } : [];
      })
    : [...said.matchAll(/from (\p{L}+) to (\p{L}+)/gu)].map(([, from, to]) => ({ from, to }));
  const toldToStop = [said, ...latest.map(({ result }) => result)].some((text) => TELLS_TO_STOP.test(text));
  if (queries.length && !toldToStop) return { calls: queries.map((input) => ({ name: "search", input })) };

  const { summary, price } = findings(searches);
  if (!body.output_config?.format) return { text: summary.split(/(?<= )/) };
  const demanded = /must be at (?:least|most) (\d+)/.exec(said)?.[1];
  return JSON.stringify({ summary, price: Number(demanded ?? price) });
}

/** Every search so far, those whose results have just come, and the words that have just come. */
function read({ messages }: AnthropicRequestBody): { searches: Search[]; latest: Search[]; said: string } {
  const blocks = messages.flatMap(({ content }) => content);
  const calls = blocks.filter((block) => "input" in block);
  const news = messages
    .slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
    .flatMap(({ content }) => content);
  const searchesIn = (some: typeof blocks): Search[] =>
    some
      .filter((block) => block.type === "tool_result")
      .map(({ tool_use_id, content }) => ({
        query: Object(calls.find(({ id }) => id === tool_use_id)?.input),
        result: String(content),
      }));
  const said = news.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
  return { searches: searchesIn(blocks), latest: searchesIn(news), said };
}

function findings(searches: readonly Search[]): { summary: string; price: number } {
  const cheapest = new Map<string, { flight: string; price: number } | undefined>();
  for (const { query, result } of searches) {
    const route = `From ${query.from} to ${query.to}`;
    let best = cheapest.get(route);
    for (const [flight, price] of result.matchAll(/\w+ for \$(\d+)/g))
      if (!best || Number(price) < best.price) best = { flight, price: Number(price) };
    cheapest.set(route, best);
  }
  const lines = [...cheapest].map(([route, best]) => `${route}, I found ${best?.flight ?? "no flight"}.`);
  return {
    summary: lines.join(" ") || "Tell me a route, such as from Oslo to Lisbon.",
    price: [...cheapest.values()].reduce((sum, best) => sum + (best?.price ?? 0), 0),
  };
}
