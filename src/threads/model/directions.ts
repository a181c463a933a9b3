import { z } from "zod";
import { cutMiddle } from "../../text/cut.ts";

/** `entry` holds a delegated task whole. `all` holds one of those and the latest entry, whatever their size. */
const MAX_BYTES = { entry: 20_000, about: 4000, older: 2000, all: 48_000 };
/** About what an entry takes besides its texts. */
const ENTRY_BYTES = 100;

/** Something that a thread's agent was told by a person, or by an agent or a schedule that directs it. */
const direction = z.object({
  kind: z.enum(["task", "request", "retry", "fork", "review", "steering", "answer", "refusal"]),
  from: z.string(),
  /** The thread in which it was said. Forks, children and a plan's tasks inherit it. */
  to: z.string(),
  /** The id of the message that it belongs to. */
  message: z.number(),
  text: z.string(),
  /** The question that it answers, or the call that it refuses. */
  about: z.string().optional(),
});

/** The oldest comes first. `omitted` counts those that had to make room. */
export const directionsSchema = z.object({ list: z.array(direction), omitted: z.number() });

export type Direction = z.output<typeof direction>;
export type Directions = z.output<typeof directionsSchema>;

export const noDirections = (): Directions => ({ list: [], omitted: 0 });

/** The kind of direction that a message of each origin is. Coppice writes those of the other origins itself. */
export const DIRECTION_KINDS: Partial<Record<string, Direction["kind"]>> = {
  task: "task",
  "follow-up": "request",
  findings: "request",
  merge: "request",
  retry: "retry",
  fork: "fork",
  review: "review",
};

const sizeOf = ({ text, about = "" }: Direction) => Buffer.byteLength(text + about) + ENTRY_BYTES;

const shorten = (entry: Direction, maxBytes: number): Direction => ({
  ...entry,
  text: cutMiddle(entry.text, maxBytes),
  about: entry.about && cutMiddle(entry.about, Math.min(maxBytes, MAX_BYTES.about)),
});

/** To make room, older entries are first shortened and then left out. The thread's own task always stays whole. */
export function withDirection({ list: before, omitted }: Directions, added: Direction): Directions {
  const list = [...before, shorten(added, MAX_BYTES.entry)];
  const task = list.findLast(({ kind }) => kind === "task");
  const older = list.slice(0, -1).filter((entry) => entry !== task);
  const isOver = () => list.reduce((total, entry) => total + sizeOf(entry), 0) > MAX_BYTES.all;
  for (const entry of older) if (isOver()) list[list.indexOf(entry)] = shorten(entry, MAX_BYTES.older);
  for (; isOver(); omitted++) list.splice(list[0] === task ? 1 : 0, 1);
  return { list, omitted };
}
