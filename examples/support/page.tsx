import { remoteAgent } from "haltwise";
import { useAgentRun } from "haltwise/react";
import { Chat } from "haltwise/react/ui";
import "haltwise/react/ui.css";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import type { SupportAgent } from "./agent.ts";

function Support({ token }: { token: string }) {
  const agent = remoteAgent<SupportAgent>({ url: "/agent", headers: { authorization: `Bearer ${token}` } });
  return (
    <Chat
      run={useAgentRun(agent, { id: "support" })}
      empty={<p>Try “Refund my kettle”.</p>}
      tools={{
        refund: {
          prompt: ({ call }) => (
            <p>
              Refund €{call.input.euros} for order {call.input.order}?
            </p>
          ),
        },
      }}
    />
  );
}

function App() {
  const [token, setToken] = useState(sessionStorage.getItem("token"));
  function signIn(form: FormData): void {
    const token = String(form.get("token"));
    sessionStorage.setItem("token", token);
    setToken(token);
  }
  function signOut(): void {
    sessionStorage.removeItem("token");
    setToken(null);
  }

  if (!token) {
    return (
      <form action={signIn}>
        <label>
          Access token <input name="token" type="password" required />
        </label>{" "}
        <button type="submit">Sign in</button>
      </form>
    );
  }
  return (
    <>
      <header>
        <button type="button" onClick={signOut}>
          Sign out
        </button>
      </header>
      <Support token={token} />
    </>
  );
}

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
