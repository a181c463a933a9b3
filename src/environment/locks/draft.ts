import type { LockFormat } from "./formats.ts";

/** The three versions of a file in conflict. */
export interface Sides<Value = string> {
  ancestor: Value;
  older: Value;
  newer: Value;
}

export const mapSides = <From, To>(sides: Sides<From>, convert: (side: From) => To): Sides<To> => ({
  ancestor: convert(sides.ancestor),
  older: convert(sides.older),
  newer: convert(sides.newer),
});

/** A line with the blank lines before it, and all that it encloses. */
interface Entry {
  gap: string[];
  lines: string[];
}

/** No lockfile of today's tools is deeper. */
const MAX_DEPTH = 8;
const CLOSES = /^\s*[}\]]/;

const getIndent = (line: string) => line.search(/\S/);
const toText = (entry?: Entry) => entry?.lines.join("\n");

/** The entries at the indentation of the first line, by their keys. In TOML, the packages and other tables. */
function splitEntries(lines: string[], isToml: boolean): Map<string, Entry> {
  const indent = getIndent(lines.find(Boolean) ?? "");
  const begins = (line: string) =>
    isToml ? /^\[(?!package\.)/.test(line) : getIndent(line) <= indent && !CLOSES.test(line);
  const entries: Entry[] = [];
  let gap: string[] = [];
  for (const line of lines) {
    if (!line) {
      gap.push(line);
      continue;
    }
    const last = entries.at(-1);
    if (!last || begins(line)) entries.push({ gap, lines: [line] });
    else for (const one of [...gap, line]) last.lines.push(one);
    gap = [];
  }
  const counts = new Map<string, number>();
  return new Map(
    entries.map((entry) => {
      const [first = ""] = entry.lines;
      const identity = () => entry.lines.filter((line) => /^(name|version|source) = /.test(line)).join();
      const name = first === "[[package]]" ? identity() : first.replace(/:( .*)?$/s, "");
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return [`${name.replaceAll(/["']/g, "")}\0${name}\0${counts.get(name)}`, entry];
    }),
  );
}

/** Each side's keys in their own order. Where both add some at one place, those are sorted, as the tools have them. */
function mergeKeys({ older, newer }: Sides<Map<string, Entry>>): string[] {
  const keys = new Set<string>();
  const waiting = [...newer.keys()].toReversed();
  for (const key of older.keys()) {
    for (let next = waiting.at(-1); next !== undefined; next = waiting.at(-1)) {
      const isDue = older.has(next) ? keys.has(next) : newer.has(key) || next < key;
      if (!isDue) break;
      keys.add(next);
      waiting.pop();
    }
    keys.add(key);
  }
  return [...new Set([...keys, ...waiting.toReversed()])];
}

function splitBlock({ lines: [first = "", ...rest] }: Entry) {
  const last = rest.at(-1) ?? "";
  const end = CLOSES.test(last) && getIndent(last) === getIndent(first) ? rest.splice(-1) : [];
  const version = rest.find(
    (line) => /^\s*"?version"?:? /.test(line) && getIndent(line) === getIndent(rest[0] ?? ""),
  );
  return { first, inner: rest, end, version };
}

function mergeEntry({ ancestor, older, newer }: Sides<Entry | undefined>, depth: number): Entry | undefined {
  if (toText(older) === toText(ancestor)) return newer && { ...newer, gap: (older ?? newer).gap };
  if (toText(newer) === toText(ancestor) || toText(newer) === toText(older)) return older;
  if (!older || !newer || depth >= MAX_DEPTH) return older ?? newer;
  const blocks = mapSides({ ancestor: ancestor ?? { gap: [], lines: [] }, older, newer }, splitBlock);
  // The fields of two versions of a package must not be mixed.
  const versions = mapSides(blocks, ({ version }) => version);
  if (new Set(Object.values(versions)).size === 3 || blocks.older.first !== blocks.newer.first) return older;
  const inner = mergeLines(
    mapSides(blocks, (block) => block.inner),
    depth + 1,
  );
  return { gap: older.gap, lines: [blocks.older.first, ...inner, ...blocks.older.end] };
}

function mergeLines(sides: Sides<string[]>, depth: number, isToml = false): string[] {
  const entries = mapSides(sides, (lines) => splitEntries(lines, isToml));
  return mergeKeys(entries).flatMap((key) => {
    const versions = mapSides(entries, (side) => side.get(key));
    // A table of TOML is taken whole.
    const entry = mergeEntry(versions, isToml ? MAX_DEPTH : depth);
    return entry ? [...entry.gap, ...entry.lines] : [];
  });
}

/**
 * A lockfile with the entries that each side added, changed or removed, for its package manager to repair. Where both
 * changed one value, it has the older side's. It is merged as text, since a tool leaves a file that is right as it is.
 */
export function draftLockfile({ syntax }: LockFormat, sides: Sides): string {
  const isJson = syntax === "json";
  const toLines = (text: string) =>
    text.split("\n").map((line) => (isJson ? line.trimEnd().replace(/,$/, "") : line.trimEnd()));
  const merged = mergeLines(mapSides(sides, toLines), 0, syntax === "toml");
  const text = `${merged.join("\n")}\n`;
  const whole = isJson ? text.replaceAll(/(?<=[^\s{[])(?=\n+[ \t]*[^\s}\]])/g, ",") : text;
  return sides.older.includes("\r\n") ? whole.replaceAll("\n", "\r\n") : whole;
}
