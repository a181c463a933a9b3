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

/** It ends with the line that `withStatus` fills. */
export function layOut(thread: string, { top, lead, text }: Description): string {
  const wrap = (...parts: string[]) =>
    withMarker(`thread ${thread}`, [...parts, END].filter(Boolean).join("\n\n"));
  const parts = lead
    ? [top && withMarker("top", `${top}\n\n${TOP_END}`), lead, wrap(text)]
    : [wrap(top, text)];
  return [...parts, STATUS].filter(Boolean).join("\n\n");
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

/** A status is known by its first and last words, even if someone has removed its markers. */
const STATUS_TEXT = /^### Status\n+\*\*Thread `[^]*?^`\/[a-z ]*help` lists the commands\.$/m;

/** Puts one line in the place of the status, or at the end if there is none. `withStatus` fills it. */
export function withoutStatus(body: string): { rest: string; hadStatus: boolean } {
  const marked = findBetween(body, STATUS, STATUS_END);
  if (marked) {
    // People who add to the end of a description may well type before the last marker.
    const [above = "", below] = marked.slice(STATUS.length, -STATUS_END.length).split(STATUS_TEXT);
    const kept =
      below === undefined ? STATUS : [above.trim(), STATUS, below.trim()].filter(Boolean).join("\n\n");
    return { rest: body.replace(marked, () => kept), hadStatus: true };
  }
  const bare = body.replaceAll(STATUS, "").replaceAll(STATUS_END, "").trimEnd();
  const rest = STATUS_TEXT.test(bare) ? bare.replace(STATUS_TEXT, STATUS) : `${bare}\n\n${STATUS}`;
  return { rest, hadStatus: false };
}

export const withStatus = (rest: string, status: string) =>
  rest.replace(STATUS, () => `${STATUS}\n${status}\n\n${STATUS_END}`);
