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
  | { kind: "itinerary" | "greeting" | "thanks" | "decline" | "change" | "unknown" };

/** What a short message such as "make it tomorrow" leans on. */
interface Memory {
  today: string;
  /** The newest flight or stay that was asked for, and whether it was booked. */
  topic?: TripWish;
  booked?: boolean;
  flight?: Details;
}

const FLIGHT = /\b(?:flights?|fly|flying|plane|tickets?|trip)\b/i;
const HOTEL = /\b(?:hotels?|room|stay|accommodation)\b/i;
const OUT_OF_REACH = /\b(?:car|train|bus|taxi|ferry|restaurant|table|weather|visa)\b/i;
const BACK = /\b(?:back|return|home|round[ -]trip)\b/i;
const BOOK = /\b(?:book|reserve|buy|take)\b/i;
const LOOK = /\b(?:find|search|show|list|look|what|which|any|compare|options|how much)\b/i;
const YES =
  /^(?:yes|yeah|yep|ok|okay|sure|go ahead|go on|carry on|continue|do it)\b|\b(?:again|(?:book|take) (?:it|that|the))\b/i;
const OTHER = /\b(?:another|different|other|something else)\b/i;
const NEXT_WISH =
  /,? (?:and|plus|then)(?: then| also)? (?=(?:book|find|get|an?|the) |hotel|back\b|return\b)/i;

function readWish(text: string, { today, topic, booked, flight }: Memory): Wish {
  if (/\b(?:cancel|refund)\b/i.test(text)) return { kind: "cancel", words: text };
  if (/\b(?:itinerary|my (?:bookings?|plans?)|i booked)\b/i.test(text)) return { kind: "itinerary" };
  if (OUT_OF_REACH.test(text) && !FLIGHT.test(text) && !HOTEL.test(text)) return { kind: "unknown" };
  if (/\b(?:don['’]?t|do not) (?:book|want)\b/i.test(text)) return { kind: "decline" };

  const details = readDetails(text, today);
  const book = BOOK.test(text) || !LOOK.test(text);
  const open = booked ? undefined : topic;
  if (HOTEL.test(text)) {
    const known = open?.kind === "hotel" ? open : { city: flight?.to, date: flight?.date };
    return { ...known, ...details, kind: "hotel", book };
  }
  if (BACK.test(text) && flight && !(details.from && details.to)) {
    const date = flight.date && addDays(flight.date, topic?.nights ?? 3);
    return { from: flight.to, to: flight.from, date, ...details, kind: "flight", book };
  }
  if (details.from && details.to) return { ...details, kind: "flight", book };
  if (FLIGHT.test(text) && open?.kind !== "flight" && !(booked && /\b(?:change|move)\b/i.test(text))) {
    return { ...details, kind: "flight", book };
  }

  if (OTHER.test(text) && open) return { ...open, ...details, book: false };
  if (Object.keys(details).length || FLIGHT.test(text) || (open && YES.test(text))) {
    if (open)
      return {
        ...open,
        ...details,
        book: book && (open.book || BOOK.test(text) || YES.test(text) || !!details.pick),
      };
    if (topic) return { kind: "change" };
  }
  if (/^(?:hi|hello|hey|good \w+|help)\b|\b(?:can you do|are you)\b/i.test(text)) return { kind: "greeting" };
  if (/\b(?:thanks?|cheers|great|perfect|ok|okay|bye)\b/i.test(text)) return { kind: "thanks" };
  if (/^(?:no|nope|stop)\b|\b(?:never ?mind|forget it)\b/i.test(text)) return { kind: "decline" };

  // The answer to "Where from?", or "What about Paris?".
  const asked = open && missingPlace(open);
  const named = text.match(/\b(?:about|try|make it) (.+)|^(?:actually,? )?(.+) instead/i);
  const place = readPlace(named?.[1] ?? named?.[2] ?? (asked && text));
  if (open && place) return { ...open, [asked ?? (open.kind === "hotel" ? "city" : "to")]: place };
  return { kind: "unknown" };
}

export const missingPlace = (wish: TripWish): "from" | "to" | "city" | undefined =>
  (wish.kind === "hotel" ? (["city"] as const) : (["to", "from"] as const)).find((key) => !wish[key]);

/** What the newest message asks for, in the light of those before it. */
export function readWishes(exchanges: readonly Exchange[], today: string): Wish[] {
  const memory: Memory = { today };
  let wishes: Wish[] = [];
  for (const { said, calls } of exchanges) {
    // The patterns are made for sentences, and would be slow on a pasted book.
    wishes = said
      .slice(0, 1000)
      .trim()
      .split(NEXT_WISH)
      .map((text) => {
        const wish = readWish(text, memory);
        if (wish.kind === "flight") memory.flight = { date: usualDate(today), ...wish };
        if (wish.kind === "flight" || wish.kind === "hotel")
          Object.assign(memory, { topic: wish, booked: false });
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

export const usualDate = (today: string): string => addDays(today, 7);
