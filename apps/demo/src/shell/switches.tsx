import type { ReactNode } from "react";
import { type ModelChoice, type Settings, useModelChoice, useSettings } from "./settings.ts";

export function Switches(): ReactNode {
  const loop = useSettings(({ loop }) => loop);
  const choice = useModelChoice();
  return (
    <div className="switches">
      <label>
        Loop
        <select
          value={loop}
          onChange={({ target }) => useSettings.setState({ loop: target.value as Settings["loop"] })}
        >
          <option value="page">In the page</option>
          <option value="server">On the server</option>
        </select>
      </label>
      <label>
        Model
        <select
          value={choice}
          onChange={({ target }) => useSettings.setState({ choice: target.value as ModelChoice })}
        >
          <option value="stand-in">Stand-in</option>
          <option value="claude">Claude</option>
          <option value="compatible">OpenAI-compatible</option>
        </select>
      </label>
    </div>
  );
}
