import { truncate } from "../src/text/words.ts";
import { printable } from "../src/merge/report.ts";

const MAX_SPAN_LENGTH = 300;

/** Markers are found in a comment's raw text, where code hides nothing. U+2060 takes no room. */
const inert = (text: string) => printable(text).replaceAll("<!--", "<!\u2060--");

function ticksFor(content: string, least: number): string {
  const longest = (content.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

/** Someone else's text as a code span on one line. Not for a table. */
export function code(text: string): string {
  const line = inert(text).replace(/\s+/g, " ").trim();
  const content = truncate(line, MAX_SPAN_LENGTH);
  const ticks = ticksFor(content, 1);
  return ticks.length > 1 || content === "" ? `${ticks} ${content} ${ticks}` : ticks + content + ticks;
}

/**
 * The last `bytes` of a log as a code block, which takes at most three times that with its fences. It starts with a
 * whole line, since the runner would not know the rest of a secret, and so would not mask it.
 */
export function fenced(log: string, bytes: number): string {
  const whole = Buffer.from(log);
  const end = whole
    .subarray(-bytes)
    .toString()
    .replace(/^[^\n]*\n?/, "");
  const content = inert(whole.length > bytes ? `[The start is in the job's log.]\n${end}` : log).trimEnd();
  const fence = ticksFor(content, 3);
  return `${fence}text\n${content}\n${fence}`;
}

/** As many whole blocks as fit, so that a cut never leaves a fence open. */
export function joinWithinLimit(bytes: number, blocks: string[]): string {
  const note = "_The rest is left out for its size. The job's log and outputs have it._";
  let room = bytes - note.length - 1;
  const kept = blocks.filter((block) => (room -= Buffer.byteLength(block) + 2) >= 0);
  return `${[...kept, ...(kept.length < blocks.length ? [note] : [])].join("\n\n")}\n`;
}
