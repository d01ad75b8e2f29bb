import type { Hook } from "haltwise";

/** Adds the date to the system prompt of each request, so that "tomorrow" means something. */
export const tellDate = (): Hook => ({
  name: "tellDate",
  beforeModel({ request }) {
    const today = new Date().toLocaleDateString("sv"); // Swedish dates read 2027-01-09
    return { system: `${request.system}\nToday is ${today}.` };
  },
});
