import { stripVTControlCharacters } from "node:util";
import { truncate } from "../../text/words.ts";

/** What a stranger wrote, as one line that can neither steer a terminal nor pass for a line of ours. */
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
