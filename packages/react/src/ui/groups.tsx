import { memo, type ReactNode } from "react";

const GROUP_SIZE = 32;

interface GroupProps<Item> {
  items: readonly Item[];
  draw(item: Item, at: number): ReactNode;
}

const Group = memo(
  ({ items, draw }: GroupProps<unknown>) => <div className="hw-group">{items.map(draw)}</div>,
  (a, b) =>
    a.draw === b.draw &&
    a.items.length === b.items.length &&
    a.items.every((item, at) => item === b.items[at]),
);

/** Draws a list that changes at its end, so that React and the browser step over the rest a group at a time. */
export function inGroups<Item>(items: readonly Item[], draw: GroupProps<Item>["draw"]): ReactNode[] {
  const groups: ReactNode[] = [];
  for (let from = 0; from < items.length; from += GROUP_SIZE) {
    groups.push(<Group key={from} items={items.slice(from, from + GROUP_SIZE)} draw={draw} />);
  }
  return groups;
}
