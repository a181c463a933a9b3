// How the description of a PR that Coppice opened is laid out. Markers show where its parts begin and end.

import { buildMarker, withMarker } from "../issues/comments.ts";

const END = buildMarker("end");
const TOP_END = buildMarker("top-end");
const STATUS = buildMarker("status");
const STATUS_END = buildMarker("status-end");

export const MAX_BODY_LENGTH = 65_536;

export interface Description {
  /** Comes first, even above a template. */
  top: string;
  /** The repository's template. */
  lead?: string;
  text: string;
}

export function layOut(thread: string, { top, lead, text }: Description): string {
  const wrap = (...parts: string[]) =>
    withMarker(`thread ${thread}`, [...parts, END].filter(Boolean).join("\n\n"));
  if (!lead) return wrap(top, text);
  return [top && withMarker("top", `${top}\n\n${TOP_END}`), lead, wrap(text)].filter(Boolean).join("\n\n");
}

function findBetween(body: string, from: string, to: string): string | undefined {
  const end = body.indexOf(to);
  const start = body.lastIndexOf(from, end);
  return start < 0 || end < 0 ? undefined : body.slice(start, end + to.length);
}

/** For when it is not known what Coppice wrote last: all that stands between its markers in `body` counts as its own. */
export function withMarkedParts(guess: string, body: string, thread: string): string {
  const find = (text: string, [from = "", to = ""]: string[]) => findBetween(text, from, to);
  return [
    [buildMarker("top"), TOP_END],
    [buildMarker(`thread ${thread}`), END],
  ].reduce((text, markers) => {
    const [guessed, found] = [find(text, markers), find(body, markers)];
    return guessed && found ? text.replace(guessed, () => found) : text;
  }, guess);
}

/** A status whose markers someone has removed. It is known by its first and last words. */
const UNMARKED_STATUS = /^### Status\n+\*\*Thread `[^]*?^`\/[a-z ]*help` lists the commands\.$/m;

/** Puts one line in the place of the status, or at the end if there is none. `withStatus` fills it. */
export function withoutStatus(body: string): { rest: string; hadStatus: boolean } {
  const marked = findBetween(body, STATUS, STATUS_END);
  if (marked) return { rest: body.replace(marked, STATUS), hadStatus: true };
  const bare = body.replaceAll(STATUS, "").replaceAll(STATUS_END, "").trimEnd();
  const rest = UNMARKED_STATUS.test(bare) ? bare.replace(UNMARKED_STATUS, STATUS) : `${bare}\n\n${STATUS}`;
  return { rest, hadStatus: false };
}

export const withStatus = (rest: string, status: string) =>
  rest.replace(STATUS, () => `${STATUS}\n${status}\n\n${STATUS_END}`);
