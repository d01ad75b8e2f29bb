import type { ReactNode } from "react";
import { Icon } from "./icon.tsx";

interface Props {
  title: string;
  children: ReactNode;
  suggestions: string[];
  send(text: string): unknown;
}

export const Welcome = ({ title, children, suggestions, send }: Props): ReactNode => (
  <div className="welcome">
    <h2>{title}</h2>
    <p>{children}</p>
    {suggestions.map((text) => (
      <button key={text} type="button" onClick={() => send(text)}>
        {text} <Icon name="arrow" />
      </button>
    ))}
  </div>
);
