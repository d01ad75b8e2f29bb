import { type RefCallback, useMemo, useState } from "react";

/** A reader who scrolls down to within this many pixels of the end follows again. */
const NEAR_END = 70;

interface Follow {
  /** For the element that scrolls. Its one child holds what grows. */
  viewport: RefCallback<HTMLElement>;
  following: boolean;
  jump(): void;
}

function createFollower(onChange: (following: boolean) => void): Omit<Follow, "following"> {
  let element: HTMLElement | null = null;
  let observer: ResizeObserver | undefined;
  let following = true;
  let last = { top: 0, end: 0 };

  const measure = (): typeof last =>
    element ? { top: element.scrollTop, end: element.scrollHeight - element.clientHeight } : last;

  function follow(value: boolean): void {
    if (value !== following) onChange(value);
    following = value;
  }

  function onResize(): void {
    const { top, end } = measure();
    if (end - top < 1) follow(true);
    if (following) element?.scrollTo({ top: end, behavior: "instant" });
    last = measure();
  }

  function onScroll(): void {
    const now = measure();
    // The browser also scrolls up when something shrinks. With every size unchanged, it was the reader.
    if (now.top < Math.min(last.top, now.end) && now.end === last.end) follow(false);
    if (now.top > last.top && now.end - now.top < NEAR_END) follow(true);
    last = now;
  }

  return {
    viewport(next) {
      observer?.disconnect();
      element?.removeEventListener("scroll", onScroll);
      element = next;
      if (!next) return;
      next.addEventListener("scroll", onScroll);
      observer = new ResizeObserver(onResize);
      for (const each of [next, ...next.children]) observer.observe(each);
    },
    jump() {
      follow(true);
      onResize();
    },
  };
}

/** Keeps the end of a growing element in sight until the reader scrolls away. */
export function useFollow(): Follow {
  const [following, setFollowing] = useState(true);
  return { following, ...useMemo(() => createFollower(setFollowing), []) };
}
