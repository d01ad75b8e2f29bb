// The floor: one setState per delta, or per throttle window.
import { useState } from "react";

export const textOf = (message) => message.text;

export function useChat({ fetch, url, history, throttleMs }) {
  const [messages, setMessages] = useState(history);
  const [busy, setBusy] = useState(false);
  async function send(prompt) {
    const sent = [...messages, { id: crypto.randomUUID(), role: "user", text: prompt }];
    const id = crypto.randomUUID();
    let text = "",
      rest = "",
      timer;
    const show = () => {
      timer = undefined;
      setMessages([...sent, { id, role: "assistant", text }]);
    };
    setBusy(true);
    setMessages(sent);
    const reader = (await fetch(url, { method: "POST", body: JSON.stringify(sent) })).body.getReader();
    const decoder = new TextDecoder();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const events = (rest + decoder.decode(chunk.value, { stream: true })).split("\n\n");
      rest = events.pop();
      for (const event of events) text += JSON.parse(event.slice(6));
      if (throttleMs) timer ??= setTimeout(show, throttleMs);
      else show();
    }
    clearTimeout(timer);
    show();
    setBusy(false);
  }
  return { messages, send, busy };
}
