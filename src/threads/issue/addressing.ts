import type { Issue, Thread } from "../model/documents.ts";
import { isMerged, isSecondary, isSettled } from "../model/state.ts";
import { replaceInOwnText } from "../wording/comments.ts";

// Which thread a command means, if it names none.

/** On a thread's PR, that thread. On the issue, those that are not settled, or else the latest. */
export function getThreadsAt({ threads }: Issue, number: number): Thread[] {
  const own = threads.filter(({ pull }) => pull?.number === number);
  const open = threads.filter((thread) => !isSettled(thread));
  // A copy of a person's PR into which there was nothing to merge holds no work, and falls behind that PR.
  const isEmptyCopy = ({ hold }: Thread) => hold?.state === "settled" && hold.why === "up-to-date";
  const latest = threads.filter((thread) => !isSecondary(thread) && !isEmptyCopy(thread)).slice(-1);
  return [own, open].find(({ length }) => length > 0) ?? latest;
}

/** Those that fit, or all if none does. */
export function prefer(threads: Thread[], fits: (thread: Thread) => boolean): Thread[] {
  return threads.some(fits) ? threads.filter(fits) : threads;
}

export const preferMain = (threads: Thread[]) => prefer(threads, (thread) => !isSecondary(thread));

export const waitsForAnswer = ({ waits, hold }: Thread) => waits.blocked?.on === "answer" && !hold;

/** A command for one thread, in code, with no thread id. In people's text, the backtick is escaped. */
const ADVICE =
  /(?<!\\)`\/(?:(?:accept|agent|allow|ask|deny|fork|queue|resolve|resume|retry|settle|snooze|stack|steer|stop|sync)(?=[ `])(?! \d+-[a-z]\b)|land(?=`)|plan(?= own))/g;

/** Adds the thread's id to the commands in a message about it, unless they reach it anyway when typed in `#number`. */
export function withThreadId(issue: Issue, thread: Thread, number: number, message: string): string {
  const [meant, another] = preferMain(getThreadsAt(issue, number));
  // On a person's PR, some commands mean that PR.
  const isOnPersonsPull = issue.isPull && number === issue.key.number;
  const isReached = meant === thread && !another && !isSecondary(thread) && !isOnPersonsPull;
  if (isReached || isMerged(thread) || thread.pull?.number === number) return message;
  return replaceInOwnText(message, ADVICE, `$& ${thread.id}`);
}
