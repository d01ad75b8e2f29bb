import type { AgentRun } from "haltwise/react";
import type { ReactNode } from "react";
import type { Backend } from "./backend.ts";
import { Icon } from "./icon.tsx";
import { ModelNote } from "./model-note.tsx";
import { PastChats } from "./past-chats.tsx";

interface Props {
  title: string;
  backend: Backend;
  run: AgentRun;
  panel: { title: string; content: ReactNode };
  children: ReactNode;
}

/** A column on a wide screen, and a drawer on a narrow one. */
const Drawer = ({ id, title, children }: { id: string; title: string; children: ReactNode }): ReactNode => (
  <aside id={id} className="drawer" popover="auto" aria-label={title}>
    <div className="drawer-head">
      <h2>{title}</h2>
      <button type="button" className="quiet narrow" popoverTarget={id} aria-label="Close">
        <Icon name="close" />
      </button>
    </div>
    {children}
    {/* A tap beside a popover would also reach what lies under it, such as "Allow". */}
    <button type="button" className="scrim narrow" popoverTarget={id} tabIndex={-1} aria-hidden />
  </aside>
);

/** A chat, between the past chats and a panel. */
export const Workspace = ({ title, backend, run, panel, children }: Props): ReactNode => (
  <div className="workspace">
    <Drawer id="chats" title="Chats">
      <PastChats backend={backend} run={run} />
    </Drawer>
    <main>
      <div className="page-head">
        <button type="button" className="quiet narrow" popoverTarget="chats" aria-label="Chats">
          <Icon name="chats" />
        </button>
        <h1>{title}</h1>
        <button type="button" className="button narrow" popoverTarget="panel">
          {panel.title}
        </button>
        <ModelNote />
      </div>
      {children}
    </main>
    <Drawer id="panel" title={panel.title}>
      {panel.content}
    </Drawer>
  </div>
);
