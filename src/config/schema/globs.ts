import { z } from "zod";
import { refineWith } from "./builders.ts";

/** Each pair of braces multiplies the patterns that one glob stands for. */
const MAX_ALTERNATIVES = 32;

const BRACES = /\{[^{}]*\}/g;
const countAlternatives = (text: string) =>
  (text.match(BRACES) ?? []).reduce((product, group) => product * group.split(",").length, 1);

export function expandBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(glob) ?? [];
  return choices === undefined
    ? [glob].filter(Boolean)
    : choices.split(",").flatMap((choice) => expandBraces(`${before}${choice.trim()}${after}`));
}

/** Forms that mean something in other tools, but would match nothing here. Each text completes "must be". */
const MISTAKES: [RegExp, string][] = [
  [/^!/, "a glob with no `!` before it, since nothing can be excepted. List the paths that are meant"],
  [/\\/, "a glob with no backslash. Write `/` between folders, and `[*]` for a star in a name"],
  [
    /(^|\/)\.\.(\/|$)|^(~\/|[a-z]:\/|:|\w+:\/\/)/i,
    "a path from the repository's root, such as `src/api`, with no `..`, `~`, drive, address or `:` before it",
  ],
  [/[?*+@!]\(.*\)|\|/, "a glob with no `|` or `@(…)`. Write alternatives as `{a,b}`"],
  [/^\^|\$$|(^|\/)\.\+/, "a glob, such as `src/**/*.js`, and not a regular expression"],
  [/\[:\w+:\]/, "a glob with no named class. Write a range, such as `[0-9]`"],
  [/\[[^\]/]*(\/|$)|\[[!^]?\]/, "a glob whose brackets are closed and not empty, as in `*.[ch]`"],
  [/[^*/]\*{2,}[^*/]/, "a glob with `**` between slashes, as in `src/**/test.js`"],
  [
    /[\n\t;]|[,/] |,[*/]|\*[^/]*(,| [*/.#@]| \S*\/)|^# /,
    "one glob. Make each an item of the list, and write `?` for a space, comma or semicolon in a name",
  ],
  [/^(["'`]).*\1$/, "a glob with no quotes of its own around it"],
];

function checkGlob(text: string): string | undefined {
  if (/[{}]/.test(text.replaceAll(BRACES, "")) || countAlternatives(text) > MAX_ALTERNATIVES)
    return `a glob whose braces are closed, are not nested, and give at most ${MAX_ALTERNATIVES} alternatives`;
  if (/\{\w+\.\.\w+\}/.test(text)) return "a glob with no range in braces. Write `[1-3]` or `{1,2,3}`";
  // The characters inside a class such as `[ch]` have no special meaning.
  const globs = expandBraces(text).map((one) => one.replaceAll(/\[(?!\[?:)[^\]/\\]+\]/g, "x"));
  return MISTAKES.find(([form]) => globs.some((one) => form.test(one)))?.[1];
}

export const glob = z.string().trim().min(1).max(200, { abort: true }).superRefine(refineWith(checkGlob));
