import { truncate } from "./words.ts";

const CONVENTIONAL = /^[a-z]+(\([^()\n]+\))?!?: \S/;
const TYPES = /^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)[(!:]/;

/** A subject such as `net: …` has the same shape, but names a component and not a type. */
export const isConventional = (subject: string) => CONVENTIONAL.test(subject) && TYPES.test(subject);

/** A subject without a type becomes a `chore`. An agent may use the project's own types. */
function withType(message: string): string {
  if (CONVENTIONAL.test(message)) return message;
  const retyped = message.replace(/^\w+/, (type) => type.toLowerCase());
  if (isConventional(retyped)) return retyped;
  return `chore: ${message.replace(/^\p{Lu}(?!\p{Lu})/u, (first) => first.toLowerCase()).replace(/^(.*?)\.(?=\n|$)/, "$1")}`;
}

/** With `linted`, also follows commitlint's rules: no capital at the start, no full stop at the end. */
export function asConventional(message: string, { linted = false } = {}): string {
  const typed = withType(message);
  if (!linted) return typed;
  return typed
    .replace(/(?<=^[^\n:]*: )\p{Lu}+/u, (start) => start.toLowerCase())
    .replace(/^(.*?)\.+(?=\n|$)/, "$1");
}

/** The longest line that commitlint's conventional rules allow. */
const WIDTH = 100;

/** Cuts the subject and wraps the body. */
export function wrapCommitMessage(message: string): string {
  const [subject = "", ...body] = message.split("\n");
  const wrapped = body.map((line) =>
    line.length > WIDTH ? line.replaceAll(/(.{1,90}|\S+)(?: +|$)/g, "$1\n").trimEnd() : line,
  );
  return [truncate(subject, WIDTH), ...wrapped].join("\n");
}

const TITLE = /^[ \t]*(?:#+[ \t]*)?[*_]*title[*_]*:[*_]*[ \t]*(.+)$/im;
/** An agent may write a few lines before the title. */
const LINES_SEARCHED = 5;

/** Takes the line `Title: …` out of an agent's last message. */
export function splitTitle(summary: string): { title?: string; rest: string } {
  const lines = summary.trim().split("\n");
  const index = lines.slice(0, LINES_SEARCHED).findIndex((line) => TITLE.test(line));
  const title = TITLE.exec(lines[index] ?? "")?.[1]
    ?.trim()
    .replace(/^(\*\*|[`"])(.+)\1$/, (whole, mark: string, inner: string) =>
      inner.includes(mark) ? whole : inner,
    );
  return title ? { title, rest: lines.toSpliced(index, 1).join("\n").trim() } : { rest: summary };
}
