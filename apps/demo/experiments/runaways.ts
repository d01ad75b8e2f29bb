import { type AgentOptions, ToolError, tool } from "haltwise";
import * as z from "zod";

/** A travel agent before any guard, and the question that sets it off. */
export interface Runaway {
  id: string;
  title: string;
  description: string;
  question: string;
  options: Omit<AgentOptions, "model">;
}

/** Made-up flights. No airline flies from Lisbon to Bergen here. */
const FLIGHTS = [
  { id: "HW101", from: "Oslo", to: "Lisbon", price: 129 },
  { id: "HW205", from: "Oslo", to: "Lisbon", price: 188 },
];

const input = z.object({ from: z.string(), to: z.string(), page: z.number().int().min(1).default(1) });
type Query = z.output<typeof input>;

const sameCity = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

const flightsFor = ({ from, to, page }: Query): string =>
  FLIGHTS.filter((flight) => page === 1 && sameCity(flight.from, from) && sameCity(flight.to, to))
    .map(({ id, price }) => `${id} for $${price}`)
    .join(", ");

const vague = (query: Query): string =>
  `Flights: ${flightsFor(query) || "none"}. More results may be available.`;

const paged = (query: Query): string =>
  `Flights: ${flightsFor(query) || "none"}. More results may be available on page ${query.page + 1}.`;

function clear(query: Query): string {
  const flights = flightsFor(query);
  if (!flights)
    throw new ToolError("There is no such flight. The search is complete, so tell the traveller.");
  return `Flights: ${flights}. That is every flight. The search is complete.`;
}

const question = "Find the cheapest flight from Oslo to Lisbon, and the cheapest from Lisbon to Bergen.";

/** The agents differ only in the wording of their search's results. */
const travelAgent = (run: (query: Query) => string): Runaway["options"] => ({
  system: "You are a travel agent. Use the search tool, and make sure that you have found the best price.",
  tools: [
    tool({ name: "search", description: "Search flights between two cities", input, readOnly: true, run }),
  ],
  limit: 20,
});

export const vagueSearch: Runaway = {
  id: "vague",
  title: "Vague results",
  description: "Every result ends in “More results may be available”, which invites the same search again.",
  question,
  options: travelAgent(vague),
};

export const clearSearch: Runaway = {
  id: "clear",
  title: "Clear results",
  description: "Each result says that the search succeeded or failed, and that it is complete.",
  question,
  options: travelAgent(clear),
};

export const endlessPages: Runaway = {
  id: "pages",
  title: "Endless pages",
  description: "Every result points to a next page, so no two calls are alike.",
  question,
  options: travelAgent(paged),
};

export const impossibleOutput: Runaway = {
  id: "output",
  title: "Output that can never validate",
  description:
    "The answer's price must be at least 150 and at most 100, so each correction breaks the other rule.",
  question,
  options: {
    ...travelAgent(clear),
    output: z.object({
      summary: z.string(),
      price: z
        .number()
        .refine((price) => price >= 150, "must be at least 150")
        .refine((price) => price <= 100, "must be at most 100"),
    }),
  },
};

export const runaways: readonly Runaway[] = [vagueSearch, clearSearch, endlessPages, impossibleOutput];
