import { anthropic } from "haltwise/anthropic";
import "haltwise/react/ui.css";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Sheet } from "./sheet.tsx";

const model = anthropic({ model: "claude-sonnet-5-6", baseURL: "/api/anthropic" });

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <Sheet model={model} />
  </StrictMode>,
);
