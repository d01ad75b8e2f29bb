/** An item this near the end of its list is found as quickly by a search. */
const NEAR = 32;
const MAX_PLACES = 10_000;

/**
 * Makes a function that gives the place of the item with a key, or -1. After a long search it notes where
 * each item of that list is, so the other events of a large batch need none. A note is checked before it is used.
 */
export function finder<Item>(keyOf: (item: Item) => unknown): (list: readonly Item[], key: string) => number {
  const places = new Map<unknown, number>();
  return (list, key) => {
    const noted = places.get(key) ?? list.length;
    if (list[noted] && keyOf(list[noted]) === key) return noted;
    const at = list.findLastIndex((item) => keyOf(item) === key);
    if (at >= 0 && at < list.length - NEAR) {
      if (places.size > MAX_PLACES) places.clear();
      list.forEach((item, place) => void places.set(keyOf(item), place));
    }
    return at;
  };
}
