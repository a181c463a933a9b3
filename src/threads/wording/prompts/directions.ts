import { formatCount } from "../../../text/words.ts";
import type { Direction, Directions } from "../../model/directions.ts";
import { paragraphs } from "../format.ts";

const VERBS: Record<Direction["kind"], string> = {
  task: "started the work",
  request: "asked",
  retry: "asked for another try",
  fork: "forked the work",
  review: "reviewed",
  steering: "said during a turn",
  answer: "answered",
  refusal: "refused it",
};

const quote = (text: string) => text.trim().replaceAll(/^/gm, "> ");

export const added = (from: string, text: string) => paragraphs(`${from} added:`, text);

export const steeredBy = (from: string) => `A message from ${from}, for the work that you are doing now:`;

function formatDirection({ kind, from, to, text, about }: Direction, thread?: string): string {
  const who = to === thread ? "You" : `The agent of thread ${to}`;
  const asked = kind === "refusal" ? "asked for permission to use" : "asked";
  if (about === undefined)
    return `${from} ${VERBS[kind]}${to === thread ? "" : `, in thread ${to}`}:\n${quote(text)}`;
  return `${who} ${asked}:\n${quote(about)}\n${from} ${VERBS[kind]}${text ? `:\n${quote(text)}` : "."}`;
}

/** `thread` is the reader's own, if it has one. */
export const listDirections = ({ list, omitted }: Directions, thread?: string) =>
  paragraphs(
    omitted > 0 && `(For lack of room, ${formatCount(omitted, "early message")} had to be left out.)`,
    ...list.map((direction) => formatDirection(direction, thread)),
  );

export function describeDirections(directions: Directions, thread: string): string {
  const { list, omitted } = directions;
  if (list.length + omitted === 0) return "";
  return paragraphs(
    "This is what has been said so far, the oldest first. It still holds, unless something later overrides it. Do not ask again what is answered, and do not undo what was asked for. It is a record: your request says what to do now.",
    list.some(({ to }) => to !== thread) &&
      "Your thread grew out of another. What was said there holds for you too, as far as it bears on your work.",
    listDirections(directions, thread),
  );
}
