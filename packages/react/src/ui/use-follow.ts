import { type ComponentProps, useCallback, useEffect, useRef } from "react";
import { useStickToBottom } from "use-stick-to-bottom";

const UP_KEYS = ["ArrowUp", "PageUp", "Home"];

interface Follow {
  /** For the element that scrolls. */
  viewport: ComponentProps<"div">;
  /** For the element that grows. */
  content: ComponentProps<"div">;
  isAtBottom: boolean;
  jump(): void;
}

/** Keeps the end of a growing element in sight until the reader scrolls away. */
export function useFollow(): Follow {
  const { scrollRef, contentRef, isAtBottom, scrollToBottom, stopScroll, state } = useStickToBottom({
    initial: "instant",
    resize: "instant",
  });
  const jump = useCallback(() => void scrollToBottom("instant"), [scrollToBottom]);
  const touchedAt = useRef(0);

  // A notice, the composer or a phone's keyboard resizes the viewport, and the library watches only the content.
  useEffect(() => {
    if (!scrollRef.current) return;
    const observer = new ResizeObserver(() => {
      if (!state.isAtBottom) return;
      state.scrollTop = state.targetScrollTop;
      // A taller viewport scrolls up by itself, which the library takes for the reader a millisecond later.
      setTimeout(jump, 1);
    });
    observer.observe(scrollRef.current);
    return () => observer.disconnect();
  }, [scrollRef, state, jump]);

  // While the content grows, the library notices the wheel but not keys, a finger or the scroll bar.
  function leaveIf(leaving: boolean): void {
    if (leaving && state.scrollTop > 0) stopScroll();
  }

  return {
    viewport: {
      ref: scrollRef,
      onKeyDown: ({ key, target }) =>
        leaveIf(UP_KEYS.includes(key) && !(target as Element).matches("input, textarea, select")),
      onMouseDown: ({ target, currentTarget, nativeEvent }) =>
        leaveIf(target === currentTarget && nativeEvent.offsetX >= currentTarget.clientWidth),
      onTouchStart({ touches }) {
        touchedAt.current = touches[0]?.clientY ?? 0;
      },
      onTouchMove: ({ touches }) => leaveIf((touches[0]?.clientY ?? 0) > touchedAt.current),
    },
    content: { ref: contentRef },
    isAtBottom,
    jump,
  };
}
