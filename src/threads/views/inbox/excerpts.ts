// Takes from a long reason the part that a row has room for.

import { printable } from "../../../text/printable.ts";

const MAX_LENGTH = { sentences: 600, line: 300 };

/** Lines that come after an error and say nothing about it: stack frames, carets, and the last words of tools. */
const NOISE = [
  /^[^\p{L}\p{N}]*$/u,
  /^at \S.*:\d+(?::\d+)?\)?(?: \{)?$/,
  /^Node\.js v\d/,
  /^npm (?:error|ERR!)(?:$| A complete log| +\S+\.log$)/,
  /^note: run with `RUST_BACKTRACE/,
  // By itself, a line of a private key could not be recognised and masked.
  /^[A-Za-z\d+/]{40,}={0,2}$/,
];

/** Cuts between words where it can, since half of a secret could not be masked. */
export function shorten(text: string, max: number): string {
  if (text.length <= max) return text;
  const start = text.slice(0, max);
  const end = start.search(/\s\S*$/);
  return `${end > 0 ? start.slice(0, end) : start.replace(/[\w+/.-]+$|\p{Surrogate}$/u, "")}…`;
}

const listLines = (log: string) =>
  printable(log)
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => !NOISE.some((noise) => noise.test(line)));

const toExcerpt = (line: string | undefined) => line && shorten(line, MAX_LENGTH.line);

/** The last line of a log that says something. */
export const findLastLine = (log: string) => toExcerpt(listLines(log).at(-1));

/** An assertion's message begins with what matters, and often needs a few lines for it. */
export const findFirstLines = (message: string) => toExcerpt(listLines(message).slice(0, 3).join(" "));

/** Splits Coppice's own Markdown into its sentences, the agent's words that it quotes, and the last line of its log. */
export function splitReason(markdown: string) {
  const parts: Record<"sentences" | "quote" | "log", string[]> = { sentences: [], quote: [], log: [] };
  let fence: string | undefined;
  for (const line of markdown.split("\n")) {
    if (fence === undefined && /^`{3,}\w*$/.test(line)) fence = line.replace(/\w+/, "");
    else if (line === fence) fence = undefined;
    else if (fence !== undefined) parts.log.push(line);
    else if (line.startsWith(">")) parts.quote.push(line.replace(/^> ?/, ""));
    else if (line.trim()) parts.sentences.push(line);
  }
  return {
    sentences: shorten(parts.sentences.join(" "), MAX_LENGTH.sentences),
    quote: parts.quote.join("\n"),
    lastLine: findLastLine(parts.log.join("\n")),
  };
}
