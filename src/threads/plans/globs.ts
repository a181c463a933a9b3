// No library tells whether two globs can match one path, and matching must agree with that, so both are here.
import { expandBraces } from "../../config/schema/globs.ts";

const ANY_FOLDERS = "**";

/** One step of a pattern: `many` stands for any number of items. */
interface Step<Item> {
  many: boolean;
  item: Item;
}

/** Ranges of code points, with both ends. */
type Characters = [number, number][];
type Name = Step<Characters>[];
/** Each step lists the possible interpretations of its name. */
type Pattern = Step<Name[]>[];

const LAST_CHARACTER = 0x10ffff;
const ANY_CHARACTER: Characters = [[0, LAST_CHARACTER]];
const ANY_NAME: Name = [{ many: true, item: ANY_CHARACTER }];

/** A file name of a web router, such as `[id].tsx` or `[[...slug]]`, but not `[a-z].txt`. */
const ROUTE = /^\[+(?:\.{3})?(?!\w-\w(?:\]|\w-))\w[\w=-]+\]+(?:\.|$)/;

/** Whether some sequence matches both patterns. */
function intersects<Item>(one: Step<Item>[], other: Step<Item>[], agree: (a: Item, b: Item) => boolean) {
  const seen = new Set<number>();
  const open: [number, number][] = [[0, 0]];
  for (const [i, j] of open) {
    if (seen.has(i * (other.length + 1) + j)) continue;
    seen.add(i * (other.length + 1) + j);
    const [a, b] = [one[i], other[j]];
    if (!a && !b) return true;
    if (a?.many) open.push([i + 1, j]);
    if (b?.many) open.push([i, j + 1]);
    if (a && b && agree(a.item, b.item)) open.push([a.many ? i : i + 1, b.many ? j : j + 1]);
  }
  return false;
}

const charactersIntersect = (one: Characters, other: Characters) =>
  one.some(([from, to]) => other.some(([first, last]) => from <= last && first <= to));

const namesIntersect = (ones: Name[], others: Name[]) =>
  ones.some((one) => others.some((other) => intersects(one, other, charactersIntersect)));

const codePoint = (character: string) => character.codePointAt(0) ?? 0;
const only = (character: string): Characters => [[codePoint(character), codePoint(character)]];

/** Parses the inside of `[ch]`, `[a-z]` or `[!0-9]`. */
function parseClass(text: string): Characters {
  const listed = text.replace(/^[!^]/, "");
  const ranges: Characters = Array.from(listed.matchAll(/(.)(?:-(.))?/gsu), ([, from = "", to = from]) => {
    const [one, other] = [codePoint(from), codePoint(to)];
    return [Math.min(one, other), Math.max(one, other)];
  });
  if (listed === text) return ranges;
  const gaps: Characters = [];
  let next = 0;
  for (const [from, to] of ranges.toSorted(([one], [other]) => one - other)) {
    if (next < from) gaps.push([next, from - 1]);
    next = Math.max(next, to + 1);
  }
  return [...gaps, [next, LAST_CHARACTER]];
}

function parseName(tokens: string[]): Name {
  return tokens.map((token) => {
    if (token === "*" || token === "?") return { many: token === "*", item: ANY_CHARACTER };
    return { many: false, item: /^\[./s.test(token) ? parseClass(token.slice(1, -1)) : only(token) };
  });
}

/** Brackets can be a character class or literal. In `[id].[jt]s`, the first pair is literal and the second a class. */
function interpretName(name: string, { likely }: Reading): Name[] {
  const tokenize = (text: string) => text.match(/\[[^\]]+\]|./gsu) ?? [];
  const literal = parseName(Array.from(name));
  if (!name.includes("[")) return [literal];
  const route = ROUTE.exec(name)?.[0] ?? "";
  const asRoute = parseName([...Array.from(route), ...tokenize(name.slice(route.length))]);
  return [literal, asRoute, ...(route && !likely ? [parseName(tokenize(name))] : [])];
}

/**
 * A path matches if any interpretation of the glob does. Overlap uses only the `likely` one. Otherwise `[id]` would
 * overlap `[uid]`, and `a.js`, which could be a folder, would overlap a glob for all Markdown files.
 */
interface Reading {
  likely: boolean;
}

/** `**.js` and `test**` match across folders, as in the filters of GitHub's workflows. */
function splitNames(glob: string): string[] {
  return glob
    .normalize()
    .replaceAll(/\*{3,}/g, ANY_FOLDERS)
    .replaceAll(/(?<=^|\/)\*\*(?=[^/])/g, "**/*")
    .replaceAll(/(?<=[^/])\*\*(?=\/)/g, "*/**")
    .replace(/(?<=[^/])\*\*$/, "*/**/.")
    .split("/");
}

const isName = (name: string) => name !== "" && name !== ".";

/** A name without wildcards may be a folder, and then matches everything in it. That is likely if it has no extension. */
function parsePattern(glob: string, reading: Reading): Pattern {
  const written = splitNames(glob);
  const names = written.filter(isName);
  const last = names.at(-1) ?? "";
  if (last === ANY_FOLDERS) names.push(...(written.at(-1) === "." ? [] : ["*"]));
  else if (glob.endsWith("/")) names.push(ANY_FOLDERS, "*");
  else if (!/[*?]/.test(last) && !(reading.likely && /.\./.test(last.replace("...", ""))))
    names.push(ANY_FOLDERS);
  return names.map((name) =>
    name === ANY_FOLDERS
      ? { many: true, item: [ANY_NAME] }
      : { many: false, item: interpretName(name, reading) },
  );
}

interface Glob {
  text: string;
  patterns: Pattern[];
  /** The common prefix of all paths that it matches. */
  stem: string;
}

export function parseGlob(text: string): Glob {
  const names = text
    .normalize()
    .replace(/[*?{[].*/s, "")
    .split("/");
  const patterns = expandBraces(text).map((glob) => parsePattern(glob, { likely: true }));
  return { text, patterns, stem: names.slice(0, -1).filter(isName).join("/") };
}

export function overlap(one: Glob, other: Glob): boolean {
  if (!one.stem.startsWith(other.stem) && !other.stem.startsWith(one.stem)) return false;
  return one.patterns.some((a) => other.patterns.some((b) => intersects(a, b, namesIntersect)));
}

/** The globs are relative to the repository's root. */
export function createMatcher(globs: string[]): (path: string) => boolean {
  const patterns = globs.flatMap(expandBraces).map((glob) => parsePattern(glob, { likely: false }));
  return (path) => {
    const names = path
      .normalize()
      .split("/")
      .map((name) => ({
        many: false,
        item: [Array.from(name, (token) => ({ many: false, item: only(token) }))],
      }));
    return patterns.some((pattern) => intersects(pattern, names, namesIntersect));
  };
}

/** As git reads an ignore file: a pattern with no slash counts at any depth, and each may be a folder. */
export const createIgnoreMatcher = (globs: string[]) =>
  createMatcher(
    globs
      .flatMap(expandBraces)
      .map((glob) => (/\/./.test(glob) ? glob : `**/${glob}`))
      .flatMap((glob) => [glob, `${glob}/`]),
  );
