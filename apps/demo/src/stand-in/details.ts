import { DATE, daysBetween, readDate } from "./dates.ts";

/** What one sentence says about a flight or a stay. */
export interface Details {
  from?: string;
  to?: string;
  /** The place of "in Oslo". */
  city?: string;
  date?: string;
  nights?: number;
  seat?: "window" | "aisle";
  /** Which of the search results: "cheapest", "first", "second", "last", or a word of its name. */
  pick?: string;
}

const NUMBERS = "a one two three four five six seven eight nine ten".split(" ");
const NIGHTS = new RegExp(String.raw`\b(?:for )?(\d+|${NUMBERS.join("|")})[ -](night|day|week)s?\b`, "gi");
const SEAT = /\b(?:(?:with|in|on|by) )?(?:an? |the )?(window|aisle)(?: seat)?\b/gi;
const NAME =
  /\b(?:(?:with|on|at) )?(?:the )?(?:grand )?(nimbus|tern|zephyr|lantern|juniper|marmot|nb214|tn508|zp771)(?: air| airways| inn| house)?\b/gi;
const PICKS = Object.entries({
  cheapest: /\b(?:cheap\w*|budget|expensive|pricey|dear|costly)\b/gi,
  last: /\btoo early\b|\b(?:in the )?(?:later|latest|evening|third|last|luxury|nicer|fancy)\b/gi,
  first: /\btoo late\b|\b(?:in the )?(?:earl(?:y|ier|iest)|morning|first)\b/gi,
  second: /\b(?:in the |at )?(?:second|midday|noon|afternoon)\b/gi,
});

/** Stands where a phrase was taken out, so that a place's name cannot run on across it. */
const GAP = " ; ";
const END_OF_NAME =
  /[;,!?()]|(?<!\b(?:ste?|ft|mt|\p{L}))\.(?:\s|$)|\s(?:please|instead|then|thanks|thank you|for|with|at|but|as|now|too|again|asap|one[ -]way|flights?|hotels?|and (?:back|return))(?!\p{L})/iu;
const NOT_A_PLACE =
  /^(?:there|here|it|that|me|my|an?$|book|fly|go|get|be|do|see|stay|travel|change|know|make|find|what|why|who|how|is|i)(?:\s|$)/i;
const PARTICLE = /^(?:de|del|da|do|dos|la|el|es|am|an|der|on|upon|en|sur|of|and)$/;

/** The name at the start of `text`. One typed in lower case gets its capitals. */
export function readPlace(text = ""): string | undefined {
  const name = text.split(END_OF_NAME)[0]?.replace(/^["“'\s]+|["”'\s]+$/g, "");
  if (!name || !/\p{L}/u.test(name) || NOT_A_PLACE.test(name)) return undefined;
  if (name !== name.toLowerCase()) return name;
  return name.replace(/[^\s-]+/g, (word, at) =>
    at > 0 && PARTICLE.test(word) ? word : word.replace(/^./u, (letter) => letter.toUpperCase()),
  );
}

function readPlaces(text: string): Pick<Details, "from" | "to" | "city"> {
  const after = (word: string): string | undefined =>
    text
      .split(new RegExp(String.raw`(?:^|\s)${word}\s`, "i"))
      .slice(1)
      .map((rest) => readPlace(rest.split(/\s(?:from|to|in)\s/i)[0]))
      .findLast(Boolean);
  // As in "Lisbon to Oslo" and "book a flight Lisbon to Oslo".
  const lead = text.match(/^(?:.*\b(?:flights?|fly|book|about|try|make it) )?(.+?) to /i)?.[1];
  const bare = /\b(?:i|we|you|me|how|want|need|like|flights?|ticket|trip|back)\b/i.test(lead ?? "")
    ? undefined
    : lead;
  return { from: after("from") ?? readPlace(bare), to: after("to"), city: after("in") };
}

/** Takes the phrases that it knows out of a sentence, and reads the places from what is left. */
export function readDetails(sentence: string, today: string): Details {
  let text = sentence
    .replace(/→|->/g, " to ")
    .replace(/\bbetween (.+?) and /i, "from $1 to ")
    .replace(/\s+/g, " ");
  const take = (pattern: RegExp): RegExpExecArray | undefined => {
    // "Window Rock" is a place, and no seat.
    const isName = ({ index }: RegExpExecArray): boolean =>
      /\b(?:from|to) $/.test(text.slice(0, index)) && /^[A-Z]\w+ [A-Z]/.test(text.slice(index));
    const found = [...text.matchAll(pattern)].filter((match) => !isName(match));
    if (found.length) text = text.replace(pattern, GAP);
    return found[0];
  };
  const [date, until] = (text.match(DATE) ?? []).map((phrase) => readDate(phrase, today));
  take(DATE);
  const [, amount = "", unit] = take(NIGHTS) ?? [];
  const nights = Number(amount) || Math.max(1, NUMBERS.indexOf(amount.toLowerCase()));
  const details = {
    date,
    nights: unit
      ? nights * (unit.toLowerCase() === "week" ? 7 : 1)
      : date && until && daysBetween(date, until),
    seat: take(SEAT)?.[1]?.toLowerCase(),
    pick: take(NAME)?.[1]?.toLowerCase() ?? PICKS.filter(([, pattern]) => take(pattern))[0]?.[0],
    ...readPlaces(text),
  };
  return Object.fromEntries(Object.entries(details).filter(([, value]) => value));
}
