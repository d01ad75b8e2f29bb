import type { ComponentProps, MouseEvent, ReactNode } from "react";

/** A link whose address a model or tool wrote. Anything but the web or mail is text. */
export function Link({ href = "", ...props }: ComponentProps<"a">): ReactNode {
  if (!/^(?:https?:\/\/|mailto:)/i.test(href)) return props.children;
  return <a {...props} href={href} title={href} target="_blank" rel="noopener noreferrer" />;
}

/** A link to a footnote, or back. It leaves the page's address alone, since a router may be reading that. */
export function FootnoteLink({ href = "", ...props }: ComponentProps<"a">): ReactNode {
  function onClick(event: MouseEvent): void {
    event.preventDefault();
    const target = document.getElementById(href.slice(1));
    (target?.querySelector("a") ?? target)?.focus();
  }
  return <a {...props} href={href} onClick={onClick} />;
}
