// Everything here is made up. Times and prices come from a hash, so any two cities have flights, and the
// page and the server agree on them.

export const FLIGHTS = ["NB214", "TN508", "ZP771"] as const;
export const HOTELS = ["The Lantern Inn", "Juniper House", "The Grand Marmot"] as const;

const AIRLINES = {
  NB214: { airline: "Nimbus Air", hour: 6, fare: 0.7 },
  TN508: { airline: "Tern Airways", hour: 11, fare: 1.25 },
  ZP771: { airline: "Zephyr", hour: 18, fare: 1 },
};

const ROOMS = {
  "The Lantern Inn": { stars: 2, area: "By the station", rate: 0.6 },
  "Juniper House": { stars: 4, area: "In the old town", rate: 1 },
  "The Grand Marmot": { stars: 5, area: "On the park", rate: 2.1 },
};

export interface Route {
  from: string;
  to: string;
  date: string;
}

export interface Flight extends Route {
  flight: (typeof FLIGHTS)[number];
  airline: string;
  departs: string;
  arrives: string;
  minutes: number;
  euros: number;
}

export interface Visit {
  city: string;
  checkIn: string;
  nights: number;
}

export interface Stay extends Visit {
  hotel: (typeof HOTELS)[number];
  stars: number;
  area: string;
  /** For all the nights. */
  euros: number;
}

/** FNV-1a, ignoring case. */
export function hash(...words: string[]): number {
  let sum = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(words.join().toLowerCase()))
    sum = Math.imul(sum ^ byte, 0x1000193);
  return sum >>> 0;
}

const clock = (minutes: number): string => new Date(minutes * 60_000).toISOString().slice(11, 16);

export function quoteFlight({ flight, from, to, date }: Route & Pick<Flight, "flight">): Flight {
  const { airline, hour, fare } = AIRLINES[flight];
  const minutes = 95 + (hash(...[from, to].sort()) % 32) * 5;
  const start = hour * 60 + (hash(flight, from, to) % 18) * 5;
  const euros = Math.round((60 + minutes * 0.6 + (hash(from, to, date) % 30)) * fare);
  return {
    flight,
    airline,
    from,
    to,
    date,
    departs: clock(start),
    arrives: clock(start + minutes),
    minutes,
    euros,
  };
}

export function quoteStay({ hotel, city, checkIn, nights }: Visit & Pick<Stay, "hotel">): Stay {
  const { stars, area, rate } = ROOMS[hotel];
  return {
    hotel,
    stars,
    area,
    city,
    checkIn,
    nights,
    euros: Math.round((95 + (hash(city) % 60)) * rate) * nights,
  };
}
