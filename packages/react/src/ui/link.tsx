import type { ComponentProps, ReactNode } from "react";

/** A link whose address a model or tool wrote. Anything but the web, mail or a place in the page is text. */
export function Link({ href = "", ...props }: ComponentProps<"a">): ReactNode {
  if (href.startsWith("#")) return <a {...props} href={href} />;
  if (!/^(?:https?:\/\/|mailto:)/i.test(href)) return props.children;
  return <a {...props} href={href} title={href} target="_blank" rel="noopener noreferrer" />;
}
