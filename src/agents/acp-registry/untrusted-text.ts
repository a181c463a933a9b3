import { printableLine } from "../../text/printable.ts";
import { truncate } from "../../text/words.ts";

/** Untrusted text as one line, which cannot control a terminal or imitate a line of Coppice's output. */
export const oneLine = (text: string, maxLength = 300) =>
  truncate(printableLine(text.slice(0, 4 * maxLength)), maxLength);

/** The end of a program's log, indented. */
export const lastLines = (log: string, count = 12) =>
  log
    .split("\n")
    .map((line) => oneLine(line))
    .filter(Boolean)
    .slice(-count)
    .map((line) => `  ${line}`);
