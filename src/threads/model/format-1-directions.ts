import { z } from "zod";
import { type Direction, DIRECTION_KINDS, noDirections, withDirection } from "./directions.ts";
import { COPPICE, getSender } from "./senders.ts";

const messageSchema = z.looseObject({
  id: z.number(),
  origin: z.string(),
  by: z.string(),
  text: z.string(),
  supportingText: z.string().optional(),
  updates: z.string().optional(),
  replyTo: z.looseObject({}).optional(),
});
const threadSchema = z.looseObject({
  id: z.string(),
  askedBy: z.string(),
  instructions: z.array(z.string()),
  runs: z.array(z.looseObject({ message: messageSchema })),
  queue: z.array(messageSchema),
  unfinished: messageSchema.optional(),
  source: z.looseObject({ thread: z.string().optional(), run: z.number().optional() }).optional(),
  delegation: z
    .looseObject({ by: z.array(z.looseObject({ thread: z.string(), repository: z.string().optional() })) })
    .optional(),
});
type StoredThread = z.output<typeof threadSchema>;

const ANSWERED =
  /You asked:\n\n((?:(?!\n\nYou asked:)[^])*?)\n\n(\S+) answered:\n\n([^]*?)(?=\n\nYou asked:|$)/g;

/** A message that ran several times has its sender in its first run, and the most text in its latest copy. */
function readMessages(thread: StoredThread, upTo = Infinity): Direction[] {
  const { id: to, runs, queue, unfinished } = thread;
  const ran = runs.slice(0, upTo).map(({ message }) => message);
  const copies = [...runs.map(({ message }) => message), ...queue, ...(unfinished ? [unfinished] : [])];
  const started = [...ran, ...copies.filter(({ origin }) => origin === "task" || origin === "fork")];
  return started
    .filter((message, index) => started.findIndex(({ id }) => id === message.id) === index)
    .flatMap((first) => {
      const { id: message, origin, ...latest } = copies.findLast(({ id }) => id === first.id) ?? first;
      const [kind, from] = [DIRECTION_KINDS[origin], getSender(thread, first)];
      const text = origin === "review" ? (latest.supportingText ?? "(Its text was not kept.)") : latest.text;
      const answers = [...(latest.updates ?? "").matchAll(ANSWERED)].map(
        ([, about, by = "", answer = ""]): Direction => ({
          kind: "answer",
          from: by,
          to,
          message,
          text: answer,
          about,
        }),
      );
      return kind && text && from !== COPPICE ? [{ kind, from, to, message, text }, ...answers] : answers;
    });
}

function readHistory(threads: StoredThread[], thread: StoredThread, upTo?: number): Direction[] {
  const source = threads.find(({ id }) => id === thread.source?.thread);
  return [...(source ? readHistory(threads, source, thread.source?.run) : []), ...readMessages(thread, upTo)];
}

/**
 * Format 1 kept a thread's first messages whole, and the start of each later one. This gives them to each thread of
 * an issue whose fields have their present names.
 */
export function recoverDirections(stored: Record<string, unknown>): void {
  const { threads } = z.looseObject({ threads: z.array(threadSchema) }).parse(stored);
  stored.threads = threads.map((thread) => {
    const history = readHistory(threads, thread);
    const rest = thread.instructions.filter((whole) => {
      const cutShort = history.find(({ text }) => {
        const start = text.replace(/\n\[… \d+ bytes cut\]$/, "");
        return start !== text && whole.startsWith(start);
      });
      if (cutShort) cutShort.text = whole;
      return !history.some(({ text }) => text.includes(whole));
    });
    const first = rest.map((text): Direction => ({
      kind: "task",
      from: thread.askedBy,
      to: thread.id,
      message: 0,
      text,
    }));
    return { ...thread, directions: [...first, ...history].reduce(withDirection, noDirections()) };
  });
}
