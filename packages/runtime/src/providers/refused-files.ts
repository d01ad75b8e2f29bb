import { type Model, ModelError, type ModelRequest, type Reply, type ReplyStream } from "../loop/model.ts";
import type { FilePart, Message, Part } from "../thread/message.ts";
import { carry, isImage, isPdf, once, replayOf } from "./wire.ts";

const isMedia = (part: Part): boolean =>
  part.type === "file"
    ? isImage(part) || isPdf(part)
    : part.type === "call" && Boolean(part.files?.some(isMedia));

/** No API takes this type, so the file goes as a note that names it. */
const hideFile = (file: FilePart): FilePart =>
  isMedia(file) ? { ...file, mediaType: `${file.mediaType}; refused by the provider` } : file;

const hide = once(
  (message: Message): Message => ({
    ...message,
    parts: message.parts.map((part) => {
      if (part.type === "call") return { ...part, files: part.files?.map(hideFile) };
      return part.type === "file" ? hideFile(part) : part;
    }),
  }),
);

/** A model that cannot see is a 404 at OpenRouter and a 500 at llama.cpp. */
const blamesFile = (error: unknown): boolean =>
  error instanceof ModelError &&
  /^(4(00|04|13|15|22)|500)$/.test(`${error.status}`) &&
  /image|pdf|document|\bfile/i.test(error.message);

/** The ids of the messages to blame: those that no reply has followed, or failing that, all that have files. */
function suspects(messages: readonly Message[]): string[] {
  // A person who has just sent a file should get the error.
  const sent = messages.at(-1)?.role === "user" ? messages.slice(0, -1) : messages;
  const withFiles = (some: readonly Message[]): string[] =>
    some.filter(({ parts }) => parts.some(isMedia)).map(({ id }) => id);
  const newest = withFiles(
    sent.slice(
      Math.max(
        0,
        sent.findLastIndex(({ role }) => role === "assistant"),
      ),
    ),
  );
  return newest.length ? newest : withFiles(sent);
}

/**
 * A file that is corrupt, too large or gone from its address would fail every later request of its thread.
 * So a model that is refused over a file tries again with a note in its place, and remembers that.
 */
export function survivingBadFiles(model: Model): Model {
  async function respond(
    request: ModelRequest,
    stream: ReplyStream,
    hidden: readonly string[],
  ): Promise<Reply> {
    const ids = new Set(hidden);
    const messages = ids.size
      ? request.messages.map((each) => (ids.has(each.id) ? hide(each) : each))
      : request.messages;
    try {
      const reply = await model.respond({ ...request, messages }, stream);
      return ids.size ? carry(reply, model.provider, { hidden }) : reply;
    } catch (error) {
      const more = blamesFile(error) ? suspects(messages) : [];
      if (!more.length) throw error;
      return respond(request, stream, [...hidden, ...more]);
    }
  }
  const hiddenBy = (message: Partial<Message> = {}): string[] | undefined =>
    replayOf<{ hidden?: string[] }>(message, model.provider)?.hidden;
  return {
    ...model,
    respond: (request, stream) =>
      respond(request, stream, hiddenBy(request.messages.findLast((each) => hiddenBy(each))) ?? []),
  };
}
