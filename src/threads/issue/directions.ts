import { joinComments } from "../answers/rules.ts";
import { type Direction, DIRECTION_KINDS, type Directions, withDirection } from "../model/directions.ts";
import type { Message, PermissionRequest, Thread } from "../model/documents.ts";
import { COPPICE, getSender } from "../model/senders.ts";
import { paragraphs } from "../wording/format.ts";
import { added } from "../wording/prompts/directions.ts";
import { withoutHunks } from "../wording/prompts/supporting-text.ts";

// What people tell an agent is kept for all later prompts. A queued message counts only once it is taken up.

type Words = Pick<
  Message,
  "origin" | "by" | "from" | "text" | "supportingText" | "replyTo" | "inlineComments"
>;

function toDirection(thread: Thread, id: number, words: Words): Direction | undefined {
  const { origin, supportingText = "" } = words;
  const [kind, from] = [DIRECTION_KINDS[origin], getSender(thread, words)];
  // An agent's review is an opinion, and decides nothing.
  if (origin === "review" && words.from) return undefined;
  // With these, the supporting text is a log or an agent's report.
  const isReport = origin === "merge" || origin === "findings";
  const text = paragraphs(words.text, !isReport && withoutHunks(supportingText));
  return kind && text && from !== COPPICE ? { kind, from, to: thread.id, message: id, text } : undefined;
}

const isKept = ({ runs, directions }: Thread, { id }: Message) =>
  runs.some(({ message }) => message.id === id) || directions.list.some(({ message }) => message === id);

/** The thread's directions as they are once it has taken up the message. */
export function getDirectionsWith(thread: Thread, message: Message): Directions {
  const own = !isKept(thread, message) && toDirection(thread, message.id, message);
  return own ? withDirection(thread.directions, own) : thread.directions;
}

export function takeUp(thread: Thread, message: Message): void {
  thread.directions = getDirectionsWith(thread, message);
}

/** Keeps what was said to a message that waits: the answer to `question`, or else one more request. */
export function keepReply(thread: Thread, waiting: Message, words: Words, question?: string): void {
  pinSender(thread, waiting);
  const said = toDirection(thread, waiting.id, words);
  const answer = question === undefined ? {} : ({ kind: "answer", about: question } as const);
  if (said) thread.directions = withDirection(thread.directions, { ...said, ...answer });
}

export function keepRefusal(
  thread: Thread,
  { tool, detail }: PermissionRequest,
  from: string,
  text: string,
): void {
  const message = thread.runs.at(-1)?.message.id ?? 0;
  const refusal = {
    kind: "refusal",
    from,
    to: thread.id,
    message,
    text,
    about: `${tool}: ${detail}`,
  } as const;
  thread.directions = withDirection(thread.directions, refusal);
}

/** After this, someone else may take over the message's `by` and `replyTo`. */
function pinSender(thread: Thread, message: Message): void {
  takeUp(thread, message);
  message.from = getSender(thread, message);
}

/** Joins more words to a message. They get their sender's name, unless they follow that sender's own. */
export function addToMessage(thread: Thread, message: Message, words: Words, kind?: Direction["kind"]): void {
  pinSender(thread, message);
  const from = getSender(thread, words);
  const hasSpoken = (one: Direction) => one.message === message.id && one.from !== from;
  const isSame = from === message.from && !thread.directions.list.some(hasSpoken);
  const named = (text?: string) => text && (isSame ? text : added(from, text));
  message.text = paragraphs(message.text, named(words.text));
  message.supportingText = paragraphs(message.supportingText, named(words.supportingText)) || undefined;
  message.inlineComments = joinComments(message.inlineComments, words.inlineComments);
  const said = toDirection(thread, message.id, words);
  if (said) thread.directions = withDirection(thread.directions, { ...said, kind: kind ?? said.kind });
}

/** What a message asked for no longer counts. Answers and refusals stand. */
export function withdraw({ directions }: Thread, { id }: Message): void {
  directions.list = directions.list.filter(({ message, about }) => message !== id || about !== undefined);
}

export function reword(thread: Thread, message: Message, words: Pick<Message, "by" | "from" | "text">): void {
  const wasKept = isKept(thread, message);
  withdraw(thread, message);
  Object.assign(message, words);
  const said = wasKept && toDirection(thread, message.id, message);
  if (said) thread.directions = withDirection(thread.directions, said);
}

/** For a fork from an earlier run, which leaves out the messages that were first taken up after it. */
export function getDirectionsAt({ id, runs, directions }: Thread, run: number): Directions {
  const known = new Set(runs.slice(0, run).map(({ message }) => message.id));
  const list = directions.list.filter(
    ({ to, kind, message }) => to !== id || kind === "task" || known.has(message),
  );
  return { ...directions, list };
}

/** Whether nobody has said what the message is to do. Steering adds to a message, and does not replace its purpose. */
export function isBare({ directions }: Thread, { id, text }: Message): boolean {
  const said = directions.list.filter(({ message, about }) => message === id && about === undefined);
  return !text || (said.length > 0 && said.every(({ kind }) => kind === "steering"));
}
