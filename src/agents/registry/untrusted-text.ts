import { stripVTControlCharacters } from "node:util";
import { truncate } from "../../text/words.ts";

/** Untrusted text as one line, which cannot control a terminal or imitate a line of Coppice's output. */
export function oneLine(text: string, maxLength = 300): string {
  const line = stripVTControlCharacters(text.slice(0, maxLength * 4))
    .replace(/\s+/g, " ")
    .replace(/\p{C}/gu, "")
    .trim();
  return truncate(line, maxLength);
}

/** The end of a program's log, indented. */
export const lastLines = (log: string, count = 12) =>
  log
    .split("\n")
    .map((line) => oneLine(line))
    .filter(Boolean)
    .slice(-count)
    .map((line) => `  ${line}`);
