import type { Stay } from "../travel/catalogue.ts";
import { formatEuros } from "../travel/format.ts";
import { readPlace } from "./details.ts";
import { call, type Plan } from "./plan.ts";
import type { Exchange } from "./transcript.ts";

const handedBy = (agent: string, { said }: Exchange): string | undefined =>
  said.startsWith(`From "${agent}":\n`) ? said.slice(said.indexOf("\n") + 1) : undefined;

/** How the stand-in plays the writer. It leaves out the prices until a review asks for them. */
export function* write(exchanges: readonly Exchange[], today: string): Plan {
  const newest = exchanges.at(-1);
  const review = newest && handedBy("reviewer", newest);
  let search = exchanges.flatMap(({ calls }) => calls).at(-1);
  if (!review) {
    const text = newest?.said.slice(0, 1000) ?? "";
    const short = /^(?!hi\b|hello|hey|help|thank|ok|yes|no\b)\S+(?: \S+){0,2}$/i.test(text);
    const city = readPlace(text.match(/.*\b(?:in|to|about|for) (.+)/i)?.[1] ?? (short ? text : ""));
    if (!city) return void (yield "Which city is the guide about? Try “Write a hotel guide to Kyoto”.");
    search = yield* call("search_hotels", { city, checkIn: today, nights: 1 });
  }
  if (search?.status !== "done") return void (yield "I could not look up the hotels, so I have no draft.");

  const stays = search.output as Stay[];
  const describe = ({ hotel, stars, area, euros }: Stay): string =>
    `${hotel} has ${stars} stars and is ${area.toLowerCase()}${review ? `, at ${formatEuros(euros)} a night` : ""}.`;
  yield `**Where to sleep in ${stays[0]?.city}**`;
  yield stays.map(describe).join(" ");
}

/** How the stand-in plays the reviewer. */
export function* review(exchanges: readonly Exchange[]): Plan {
  const newest = exchanges.at(-1);
  const [, title, text] = (newest && handedBy("writer", newest))?.match(/^\*\*(.+)\*\*\n\n(.+)$/) ?? [];
  if (!title || !text) return void (yield "There is no draft to review yet.");
  if (!text.includes("€")) return void (yield "Revise: readers will want to know what a night costs.");

  yield "Every hotel has its price now. This is ready.";
  const { status, edited, reason } = yield* call("publish", { title, text });
  if (status === "done") yield `Published${edited ? ", with your changes" : ""}.`;
  else if (status === "denied") yield "Understood, the guide stays a draft.";
  else yield `I can't tell that it was published. ${reason}`;
}
