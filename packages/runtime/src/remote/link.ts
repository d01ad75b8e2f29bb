import { type Command, CommandError } from "../thread/command.ts";
import { backOff, type Connection, readFrames, request } from "./connection.ts";
import type { Mirror } from "./mirror.ts";

/** Keeps a mirror up to date over one stream at a time, and carries commands the other way. */
export interface Link {
  /** False once the thread is released. Commands are still delivered, but nothing is read. */
  attached: boolean;
  /** A stream is open or being opened. */
  following: boolean;
  /** Why the newest stream was given up, if it was. */
  failure?: unknown;
  /** Reads from the server until the run rests. */
  follow(): void;
  /** Resolves, once the server has saved the command, with whether it had an effect. */
  deliver(command: Command): Promise<boolean>;
  detach(): void;
}

export function createLink(
  connection: () => Connection,
  id: () => string,
  mirror: Mirror,
  onChange: () => void,
): Link {
  let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  /** The server has news that the open stream may not bring. */
  let behind = false;
  const after = (): string => `after=${mirror.cursor}`;

  async function post(command: Command, streams: boolean): Promise<Response> {
    let body: string;
    try {
      body = JSON.stringify(command);
    } catch {
      throw new CommandError("It cannot be written as JSON.");
    }
    for (let failures = 0; ; failures++) {
      try {
        return await request(connection(), "POST", id(), streams ? after() : "", body);
      } catch (error) {
        // Any other command counts once, however often it arrives.
        if (command.type === "resume") throw error;
        await backOff(connection(), failures, error);
      }
    }
  }

  async function readToRest(opened?: Response): Promise<void> {
    for (let failures = 0; opened || (behind && link.attached); opened = undefined) {
      const before = mirror.state;
      let alive = false;
      try {
        if (!opened) behind = false;
        reader = (opened ?? (await request(connection(), "GET", id(), after()))).body?.getReader();
        if (!link.attached) return link.detach();
        const rested =
          reader &&
          (await readFrames(reader, (frame) => {
            const type = (frame as { type?: string } | undefined)?.type;
            if (!frame) alive = true;
            else if (typeof frame !== "string" && frame.type === "fail")
              throw new CommandError(frame.message);
            else mirror.take(frame);
            if (type && type !== "text" && type !== "reasoning") onChange();
            return type === "rest";
          }));
        if (!rested) throw new Error("The stream was cut.");
      } catch (error) {
        if (!link.attached) return;
        behind = true;
        if (alive || mirror.state !== before) failures = 0;
        await backOff(connection(), failures++, error);
      }
    }
  }

  async function follow(opening?: Promise<Response>): Promise<void> {
    link.following = true;
    try {
      // Whoever gave the command hears of its failure.
      const opened = await opening?.catch(() => undefined);
      if (opened || behind) link.failure = undefined;
      await readToRest(opened);
    } catch (error) {
      behind = false;
      link.failure = error;
      const refused = error instanceof CommandError;
      if (mirror.loaded || opening)
        mirror.lose(refused ? error.message : "The connection to the server was lost.");
    }
    link.following = false;
    if (behind && link.attached) link.follow();
    onChange();
  }

  const link: Link = {
    attached: false,
    following: false,
    follow() {
      behind = true;
      if (!link.following) void follow();
    },
    async deliver(command) {
      // The response to a command is the stream, unless one is open or the sender needs the receipt.
      const streams = link.attached && !link.following && command.type !== "claim";
      const opening = post(command, streams);
      if (streams) void follow(opening);
      const response = await opening;
      if (streams) return true;
      const { applied } = await response.json();
      link.follow();
      return applied;
    },
    detach() {
      link.attached = false;
      reader?.cancel().catch(() => {});
    },
  };
  return link;
}
