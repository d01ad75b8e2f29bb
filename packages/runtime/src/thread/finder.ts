type Finder = <Item>(list: readonly Item[], test: (item: Item) => boolean) => number;

/**
 * Makes a `findLastIndex` for lists in which at most one item passes. It first tries the place of its last
 * find and the one after, so that the events of a large batch, which come mostly in order, need no search.
 */
export function finder(): Finder {
  let last = 0;
  return (list, test) => {
    const isAt = (at: number): boolean => at < list.length && test(list[at] as never);
    const at = isAt(last) ? last : isAt(last + 1) ? last + 1 : list.findLastIndex(test);
    if (at >= 0) last = at;
    return at;
  };
}
