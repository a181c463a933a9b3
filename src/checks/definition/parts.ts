// Reads files without their comments and layout, so that only a change of meaning shows.
import { isDeepStrictEqual } from "node:util";
import { XMLParser } from "fast-xml-parser";
import { parse as parseJsonc, type ParseError } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { Lexer, parse as parseYaml, Parser } from "yaml";
import { normalizeShell } from "./shell.ts";

/**
 * Picks what the checks depend on from a file's text: undefined if nothing. It throws if it cannot parse the text.
 * A Set in the result is a list that may grow, such as of the packages to check.
 */
export type Part = (text: string, path: string) => unknown;

/** Longer files are compared as text. Anyone can open a pull request, and parsing blocks the process. */
const MAX_PARSED_LENGTH = 300_000;
/** So are deeper ones. Node can abort, and not throw, when a parser runs out of stack. */
const MAX_DEPTH = 100;

const isTable = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Set);

export const entriesOf = (value: unknown) => (isTable(value) ? Object.entries(value) : []);
export const listOf = (value: unknown): unknown[] => [value ?? []].flat();
export const get = (value: unknown, ...steps: string[]) =>
  steps.reduce(
    (inner, step) => (isTable(inner) && Object.hasOwn(inner, step) ? inner[step] : undefined),
    value,
  );

/** Every string in the value, at any depth. */
export function stringsOf(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return (Array.isArray(value) ? value : Object.values(isTable(value) ? value : {})).flatMap(stringsOf);
}

/** A table of the entries that have a value, or undefined if none has. */
export function toTable(entries: [string, unknown][]): Record<string, unknown> | undefined {
  const present = entries.filter(([, value]) => value !== undefined);
  return present.length > 0 ? Object.fromEntries(present) : undefined;
}

/** Replaces the value of each key at any depth. Undefined removes the key. */
export function rewrite(value: unknown, replace: (key: string, value: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => rewrite(item, replace));
  if (!isTable(value)) return value;
  return toTable(entriesOf(value).map(([key, item]) => [key, rewrite(replace(key, item), replace)])) ?? {};
}

export const lines = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trimEnd())
    .filter((line) => !/^\s*(#(?!!)|$)/.test(line));

const CODE_TOKEN =
  /\/\/.*|\/\*[^]*?(?:\*\/|$)|(["'`])(?:\\[^]|(?!\1)[^\\])*\1?|\/(?<=[(,=:[!&|?]\s{0,40}\/)(?:\\.|\[[^\]\n]{0,200}\]|[^\\/\n])+\/?|[\w$]+|\S/g;

/** Of JavaScript and languages like it. The kind of quotes, semicolons and trailing commas are layout. */
export function tokens(text: string): string[] {
  const all = (text.match(CODE_TOKEN) ?? []).filter((token) => !/^(\/[/*]|;)/.test(token));
  return all.flatMap((token, index) => {
    const next = all[index + 1] ?? "";
    if (token === "," && /^[)\]}]$/.test(next)) return [];
    if (!/^["']/.test(token)) return token;
    return next === ":" ? token.slice(1, -1) : `"${token.slice(1, -1)}"`;
  });
}

/** As Python reads it: an indented line continues a value. Keys before any section are at the top. */
function parseIni(text: string): unknown {
  const top = new Map<string, Map<string, string> | string>();
  let section: Map<string, string> | undefined;
  let last: { key: string; value: string; indent: number } | undefined;
  for (const line of lines(text).filter((each) => !/^\s*;/.test(each))) {
    const [indent, content] = [line.search(/\S/), line.trim()];
    const header = /^\[(.+?)\]/.exec(content)?.[1];
    if (last && indent > last.indent) last.value = `${last.value}\n${content}`.trim();
    else if (header) {
      const known = top.get(header);
      top.set(header, (section = known instanceof Map ? known : new Map<string, string>()));
      last = undefined;
    } else {
      const [key = ""] = content.split(/[=:]/, 1);
      last = { key: key.trim(), value: content.slice(key.length + 1).trim(), indent };
    }
    if (last) (section ?? top).set(last.key, last.value);
  }
  return Object.fromEntries(
    Array.from(top, ([key, value]) => [key, value instanceof Map ? Object.fromEntries(value) : value]),
  );
}

function parseJson(text: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors.length > 0) throw new SyntaxError("Not JSON");
  return value;
}

export const isShell = (text: string, path: string) =>
  text.startsWith("#!") ? /^.*\b(ba|da|z|k)?sh\b/.test(text) : /(\.(ba)?sh|\/[^./]+)$/.test(path);

function readYaml(text: string): unknown {
  // YAML also nests without brackets. This first stage of its parser does not recurse.
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    if (parser.stack.length > MAX_DEPTH) throw new RangeError("Nested too deeply");
  }
  return parseYaml(text, { merge: true, uniqueKeys: false, prettyErrors: false, logLevel: "error" });
}

const FORMATS: [RegExp, Part][] = [
  [/\.jsonc?$/, parseJson],
  [/\.ya?ml$/, readYaml],
  [/\.toml$|\.cargo\/config$/, (text) => parseToml(text)],
  [/\.(ini|cfg)$|(\.flake8|coveragerc|pylintrc|\.npmrc)$/, parseIni],
  [/\.xml(\.dist)?$/, (text): unknown => new XMLParser({ ignoreAttributes: false }).parse(text)],
  [/\.([cm]?[jt]s|json5|go)$/, tokens],
  [/rc$/, (text) => (/^\s*[{/]/.test(text) ? parseJson(text) : readYaml(text))],
];

export const shellScript: Part = (text) => normalizeShell(text);

/** The whole file, in the format that its name tells. */
export const whole: Part = (text, path) => {
  const parse = FORMATS.find(([name]) => name.test(path))?.[1] ?? lines;
  return rewrite(parse(text, path), (key, value) => (key === "$schema" ? undefined : value)) ?? {};
};

/** The values of some keys. A dot leads into a table. */
export const keys =
  (...names: string[]): Part =>
  (text, path) => {
    const value = whole(text, path);
    return toTable(names.map((name) => [name, get(value, ...name.split("."))]));
  };

/** The keys or sections at the top whose names match. */
export const sections =
  (pattern: RegExp): Part =>
  (text, path) =>
    toTable(entriesOf(whole(text, path)).filter(([key]) => pattern.test(key)));

function isTooDeep(text: string): boolean {
  let depth = 0;
  for (const [bracket] of text.matchAll(/[()[\]{}]/g)) {
    depth = Math.max(0, depth + ("([{".includes(bracket) ? 1 : -1));
    if (depth > MAX_DEPTH) return true;
  }
  return false;
}

/** A file that cannot be parsed gives its text, since any of it could matter. */
export function readPart(part: Part, path: string, written: string | undefined): unknown {
  const text = written?.replaceAll("\r\n", "\n");
  if (text === undefined || text.length > MAX_PARSED_LENGTH || isTooDeep(text)) return text;
  try {
    return part(text, path);
  } catch {
    return text;
  }
}

function isKept(before: unknown, after: unknown): boolean {
  if (before instanceof Set) {
    const grown = after ?? new Set();
    return grown instanceof Set && [...before].every((item) => grown.has(item));
  }
  if (!isTable(before) || !isTable(after)) return isDeepStrictEqual(before, after);
  return Object.keys({ ...before, ...after }).every((key) => isKept(get(before, key), get(after, key)));
}

export const differs = (part: Part, path: string, before?: string, after?: string) =>
  !isKept(readPart(part, path, before), readPart(part, path, after));
