import { escapeInline } from "../../text/markdown/escape.ts";
import { stripInvisible } from "../../text/printable.ts";
import { REDACTED, truncate } from "../../text/words.ts";
import { waitingMessage } from "../../threads/issue/transitions.ts";
import type { Message, Thread } from "../../threads/model/documents.ts";
import { getSender } from "../../threads/model/senders.ts";
import { queue } from "../queue.ts";
import { type ButtonUser, runCommand } from "./buttons.ts";
import type { ThreadChange } from "./changes.ts";
import { refuse } from "./command.ts";

export const QUEUE_ACTIONS = ["up", "steer", "edit", "drop"] as const;

interface QueuePress {
  act: (typeof QUEUE_ACTIONS)[number];
  /** Its id, since its position may have changed. */
  message: number;
  /** What its box holds. */
  text: string;
  /** Whether a text is the one that the box was given. */
  wasShown: (text: string) => boolean;
}

const MAX_QUOTED_LENGTH = 500;

/** Leaves out a message whose run has begun, and now waits for an answer or for other threads. */
export const listQueued = (thread: Thread) =>
  thread.queue.filter((message) => message !== waitingMessage(thread));

/** Whether `shown` could be the message as a page shows it, with its secrets masked. */
function isMasked(shown: string, message: Message): boolean {
  const real = stripInvisible(message.text).trim();
  const pieces = shown.split(REDACTED).map((piece) => piece.trim());
  let reached = 0;
  for (const piece of pieces) {
    const found = real.indexOf(piece, reached);
    if (found < 0) return false;
    reached = found + piece.length;
  }
  return real.startsWith(pieces[0] ?? "") && real.endsWith(pieces.at(-1) ?? "");
}

const describeOtherEdit = (thread: Thread, message: Message) =>
  `That message was changed meanwhile, by ${escapeInline(getSender(thread, message))}. Read it, then press again.\n\n> ${escapeInline(truncate(message.text, MAX_QUOTED_LENGTH))}`;

/** `/queue`, from the buttons of one message. Whichever is pressed, but for Drop, an edit in its box is saved first. */
export function queueChange(
  { act, message: id, text, wasShown }: QueuePress,
  user: ButtonUser,
): ThreadChange {
  return (draft, thread) => {
    const queued = listQueued(thread);
    const message = queued.find((one) => one.id === id);
    if (!message) return refuse("That message no longer waits: it has started, or it was dropped.");
    const hasMask = text.includes(REDACTED);
    const isUntouched = !text || wasShown(text) || (hasMask && isMasked(text, message));
    const isEdited = act !== "drop" && !isUntouched;
    // Only a plain move does not depend on what the message says.
    if ((act !== "up" || isEdited) && !wasShown(message.text))
      return refuse(describeOtherEdit(thread, message));
    if (isEdited && hasMask)
      return refuse(`The text holds ${REDACTED}, where a secret was masked. Write that part out.`);
    if (act === "edit" && !text) return refuse("The box is empty. Drop takes the message out of the queue.");
    if (act === "up" && message === queued[0]) return refuse("That message is the first already.");

    const position = thread.queue.indexOf(message) + 1;
    const run = (words: string) => runCommand(queue, words, user)(draft, thread);
    const saved = isEdited ? run(`edit ${position} ${text}`) : {};
    if ("refusal" in saved) return saved;
    if (act === "edit") return { reply: isEdited ? "Saved your edit." : "The text is as it was." };
    const answer = run(act === "up" ? `move ${position} ${position - 1}` : `${act} ${position}`);
    if ("refusal" in answer) return answer;
    const done = {
      up: `Moved the message up. It is number ${queued.indexOf(message)} now.`,
      steer: "The message goes to the agent in this run.",
      drop: "Dropped the message.",
    };
    return { reply: isEdited ? `Saved your edit. ${done[act]}` : done[act] };
  };
}
