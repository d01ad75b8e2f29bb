import type { ReactNode } from "react";
import { offered, useModelChoice, useSettings } from "./settings.ts";

/** Says who is answering, and that nothing here is real. */
export function ModelNote(): ReactNode {
  const choice = useModelChoice();
  const endpoint = useSettings(({ endpoint }) => endpoint);
  const typed = choice === "compatible" && !offered.compatible;
  return (
    <p className="note">
      {choice === "stand-in" ? (
        <>
          <span className="tag stand-in">Stand-in</span> A script answers, not a real model.
        </>
      ) : (
        <span className="tag">{offered[choice] ?? endpoint?.model}</span>
      )}{" "}
      Flights, prices and hotels are made up.{" "}
      {typed && (
        <button type="button" className="link" onClick={() => useSettings.setState({ endpoint: undefined })}>
          Change server
        </button>
      )}
    </p>
  );
}
