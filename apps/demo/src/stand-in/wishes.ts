import { addDays } from "./dates.ts";
import { type Details, readDetails, readPlace } from "./details.ts";
import type { Exchange } from "./transcript.ts";

export interface TripWish extends Details {
  kind: "flight" | "hotel";
  /** False when the person only wants to look. */
  book: boolean;
}

/** One thing that a message asks for. */
export type Wish =
  | TripWish
  | { kind: "cancel"; words: string }
  | { kind: "itinerary" | "greeting" | "thanks" | "decline" | "change" | "day" | "unknown" };

/** What a short message such as "make it tomorrow" leans on. */
interface Memory {
  today: string;
  /** The newest flight or stay that was asked for, and whether it was booked. */
  topic?: TripWish;
  booked?: boolean;
  flight?: Details;
}

const FLIGHT = /\b(?:flights?|fly|flying|plane|tickets?|trip|(?:go|get|travel) to)\b/i;
const HOTEL = /\b(?:hotels?|room|stay|accommodation)\b/i;
const OUT_OF_REACH =
  /\b(?:car|train|bus|taxi|ferry|restaurant|table|weather|visa|translate|convert|write)\b/i;
const BACK = /\b(?:back|return|home)\b/i;
const BOOK = /\b(?:book|reserve|buy|take)\b/i;
const LOOK = /\b(?:find|search|show|list|look|what|which|any|compare|options|how much)\b/i;
const YES =
  /^(?:yes|yeah|yep|ok|okay|sure|go ahead|go on|carry on|continue|do it)\b|\b(?:again|(?:book|take) (?:it|that|the))\b/i;
const OTHERS = /\b(?:another|different|others?|something else|options|alternatives)\b/i;
const ROUND_TRIP = /\b(?:round[ -]trip|return (?:trip|ticket))\b.* to /i;
const NEXT_WISH =
  /,? (?:and|plus|then)(?: then| also)? (?=(?:book|find|get|an?|the) |hotel|back\b|return\b)/i;
const SMALL_TALK = [
  ["decline", /^(?:no|nope|stop)\b|\b(?:never ?mind|forget it)\b/i],
  ["greeting", /^(?:hi|hello|hey|good \w+|help)\b|\b(?:can you do|are you)\b/i],
  ["thanks", /\b(?:thanks?|cheers|great|perfect|ok|okay|bye)\b/i],
] as const;

export const usualDate = (today: string): string => addDays(today, 7);

export const missingPlace = (wish: TripWish): "from" | "to" | "city" | undefined =>
  (wish.kind === "hotel" ? (["city"] as const) : (["to", "from"] as const)).find((key) => !wish[key]);

function newTrip(text: string, details: Details, { topic, booked, flight }: Memory): TripWish | undefined {
  const book = BOOK.test(text) || !LOOK.test(text);
  const open = booked ? undefined : topic;
  if (HOTEL.test(text)) {
    const known = open?.kind === "hotel" ? open : { city: flight?.to, date: flight?.date };
    return { ...known, ...details, kind: "hotel", book };
  }
  if (details.from && details.to) return { ...details, kind: "flight", book };
  if (BACK.test(text) && flight) {
    const date = flight.date && addDays(flight.date, topic?.nights ?? 3);
    return { from: flight.to, to: flight.from, date, ...details, kind: "flight", book };
  }
  const isNew = FLIGHT.test(text) && open?.kind !== "flight" && !/\b(?:change|move)\b/i.test(text);
  return isNew ? { ...details, kind: "flight", book } : undefined;
}

/** A change to what was last asked for, such as "a cheaper one". */
function followUp(text: string, details: Details, { topic, booked }: Memory): Wish | undefined {
  const changes = Object.keys(details).length > 0 || FLIGHT.test(text);
  if (!topic) return undefined;
  if (booked) return changes ? { kind: "change" } : undefined;
  if (/\b(?:another|different) (?:day|date)\b/i.test(text) && !details.date) return { kind: "day" };
  if (OTHERS.test(text)) return { ...topic, ...details, book: false };
  if (!changes && !YES.test(text)) return undefined;
  const book = BOOK.test(text) || (!LOOK.test(text) && (topic.book || YES.test(text) || !!details.pick));
  return { ...topic, ...details, book };
}

/** The answer to "Which city?", or a question such as "What about Paris?". */
function newPlace(text: string, { topic, booked }: Memory): Wish | undefined {
  if (!topic || booked) return undefined;
  const asked = missingPlace(topic);
  const [, about, instead] = text.match(/\b(?:about|try|make it) (.+)|^(?:actually,? )?(.+) instead/i) ?? [];
  const place = readPlace(about ?? instead ?? (asked && text));
  return place ? { ...topic, [asked ?? (topic.kind === "hotel" ? "city" : "to")]: place } : undefined;
}

function readWish(text: string, memory: Memory): Wish {
  if (/\b(?:don['’]?t|do not) (?:book|want|cancel)\b/i.test(text)) return { kind: "decline" };
  if (/\b(?:cancel|refund)\b/i.test(text)) return { kind: "cancel", words: text };
  if (/\b(?:itinerary|my (?:bookings?|plans?)|i booked)\b/i.test(text)) return { kind: "itinerary" };
  if (OUT_OF_REACH.test(text) && !FLIGHT.test(text) && !HOTEL.test(text)) return { kind: "unknown" };

  const details = readDetails(text, memory.today);
  const talk = SMALL_TALK.find(([, pattern]) => pattern.test(text));
  return (
    newTrip(text, details, memory) ??
    followUp(text, details, memory) ??
    (talk ? { kind: talk[0] } : newPlace(text, memory)) ?? { kind: "unknown" }
  );
}

/** The parts of a message that each ask for one thing. */
function clausesOf(said: string): string[] {
  // The patterns are made for sentences, and would be slow on a pasted book.
  const text = said.slice(0, 1000).trim();
  const clauses = text.split(NEXT_WISH);
  return ROUND_TRIP.test(text) ? [...clauses, "back"] : clauses;
}

/** What the newest message asks for, in the light of those before it. */
export function readWishes(exchanges: readonly Exchange[], today: string): Wish[] {
  const memory: Memory = { today };
  let wishes: Wish[] = [];
  for (const { said, calls } of exchanges) {
    wishes = clausesOf(said).map((text) => {
      const wish = readWish(text, memory);
      if (wish.kind === "flight") memory.flight = { date: usualDate(today), ...wish };
      if ("book" in wish) Object.assign(memory, { topic: wish, booked: false });
      return wish;
    });
    for (const { name, status, output } of calls) {
      if (status !== "done") continue;
      if (name === "book_flight") memory.flight = output as Details;
      if (name === `book_${memory.topic?.kind}`) memory.booked = true;
      if (name === "cancel_booking") memory.booked = false;
    }
  }
  const understood = wishes.filter(({ kind }) => kind !== "unknown" && kind !== "greeting");
  return understood.length ? understood : wishes.slice(0, 1);
}
