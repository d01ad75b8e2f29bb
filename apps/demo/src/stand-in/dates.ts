const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const MONTH =
  "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?";
const DAY = String.raw`\d{1,2}(?:st|nd|rd|th)?`;

/** The ways of naming a day that the stand-in knows. */
export const DATE = new RegExp(
  String.raw`\b(?:(?:on|for|from|this|next) )*(?:the )?(?:day after tomorrow|today|tonight|tomorrow|weekend|next (?:week|month)|${WEEKDAYS.join("|")}|\d{4}-\d\d-\d\d|(?:${DAY} (?:of )?(?:${MONTH})|(?:${MONTH}) ${DAY})(?:,? \d{4})?|in (?:${MONTH}))\b`,
  "gi",
);

export const addDays = (date: string, days: number): string =>
  new Date(Date.parse(date) + days * 86_400_000).toJSON()?.slice(0, 10) ?? date;

export const daysBetween = (from: string, to: string): number =>
  Math.max(0, (Date.parse(to) - Date.parse(from)) / 86_400_000);

/** The next day that fits a phrase found by `DATE`. A day that does not exist is left for the tool to refuse. */
export function readDate(phrase: string, today: string): string {
  const text = phrase.toLowerCase();
  const written = text.match(/\d{4}-\d\d-\d\d/)?.[0];
  if (written) return written;

  const name = text.match(new RegExp(MONTH))?.[0];
  if (name) {
    const month = MONTH.split("|").findIndex((pattern) => pattern.startsWith(name.slice(0, 3))) + 1;
    const day = text.match(/\b\d{1,2}(?!\d)/)?.[0] ?? "1";
    const rest = `-${String(month).padStart(2, "0")}-${day.padStart(2, "0")}`;
    const year = Number(today.slice(0, 4));
    return (text.match(/\d{4}/)?.[0] ?? (year + rest < today ? year + 1 : year)) + rest;
  }

  const weekday = WEEKDAYS.findIndex((day) => text.replace("weekend", "saturday").includes(day));
  if (weekday >= 0) return addDays(today, (weekday - new Date(today).getUTCDay() + 7) % 7 || 7);
  const ahead = Object.entries({ "after tomorrow": 2, tomorrow: 1, week: 7, month: 30 });
  return addDays(today, ahead.find(([words]) => text.includes(words))?.[1] ?? 0);
}
