import "haltwise/react/ui.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/workspace.css";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./shell/app.tsx";

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
