import { code, fenced } from "../src/text/markdown/escape.ts";
import { truncate } from "../src/text/words.ts";

const MAX_SPAN_LENGTH = 300;

/** `code` escapes `|` for tables. The Action writes none, and elsewhere the backslash would show. */
export const shortCode = (text: string) => code(truncate(text, MAX_SPAN_LENGTH)).replaceAll("\\|", "|");

/**
 * The last `bytes` of a log as a code block. It starts with a whole line, because the runner would not recognise the
 * rest of a secret that was cut, and so would not mask it.
 */
export function formatLogTail(log: string, bytes: number): string {
  const whole = Buffer.from(log);
  const tail = whole.subarray(-bytes).toString();
  // The log of a trial may have been cut already, and then starts with a note.
  const partial = whole.length > bytes ? /^[^\n]*\n?/ : /^\[\d+ bytes cut …\]\n[^\n]*\n?/;
  return fenced(tail.replace(partial, "[The start is in the job's log.]\n"), "text");
}

/** As many whole blocks as fit, so that a cut never leaves a fence open. */
export function joinWithinLimit(bytes: number, blocks: string[]): string {
  const note = "_The rest is left out for its size. The job's log and outputs have it._";
  let room = bytes - note.length - 1;
  const kept = blocks.filter((block) => (room -= Buffer.byteLength(block) + 2) >= 0);
  return `${[...kept, ...(kept.length < blocks.length ? [note] : [])].join("\n\n")}\n`;
}
