import type { Message } from "haltwise";
import type { Flight, Stay } from "./catalogue.ts";

export type Booking = { reference: string } & (
  | ({ kind: "flight"; seat: "window" | "aisle" } & Flight)
  | ({ kind: "hotel" } & Stay)
);

const startOf = (booking: Booking): string =>
  booking.kind === "flight" ? `${booking.date} ${booking.departs}` : `${booking.checkIn} 24:00`;

/**
 * The bookings that stand, in the order of travel. They are read from the thread's own calls, so they need
 * no storage of their own, and they survive whatever the thread survives.
 */
export function itineraryOf(messages: readonly Message[]): Booking[] {
  const bookings = new Map<string, Booking>();
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type !== "call" || part.status !== "done") continue;
    const booking = part.output as Booking;
    if (part.name === "book_flight" || part.name === "book_hotel") bookings.set(booking.reference, booking);
    if (part.name === "cancel_booking") bookings.delete(booking.reference);
  }
  return [...bookings.values()].sort((a, b) => startOf(a).localeCompare(startOf(b)));
}
