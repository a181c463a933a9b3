import { distance } from "fastest-levenshtein";
import type { Mirror } from "../../worktrees/contract.ts";
import type { Result } from "../results.ts";
import { getStem } from "./test-files.ts";

const MAX_LINES = 200;
const TOKEN = /-?\d[\d.]*|[\p{L}_$][\p{L}\d_$]*/gu;
/** Words that most tests have, and that so say nothing about which test it is. */
const COMMON = new Set(
  `test it should t T self def func fn function async await const let var void public return testing each
  assert expect ok is to be toBe toEqual toStrictEqual equal equals strictEqual deepEqual deepStrictEqual assertEqual
  assertEquals assert_eq if Errorf Fatalf Fatal got want err nil done`.split(/\s+/),
);

/** A test as it is written. */
export interface Source {
  test: Result;
  name: string[];
  /** The words of its code, without its title. Absent where that is not found, as in a file that a build made. */
  body?: string[];
  line?: number;
  /** How many of its statements can end it early, or swallow a failure. */
  exits?: number;
}

const getTitle = (name: string) => name.split(" > ").at(-1) ?? name;
const getIndent = (line: string) => line.search(/\S/);

function findLine(lines: string[], { name, line }: Result): number {
  if (name === "") return -1;
  if (line !== undefined && line <= lines.length) return line - 1;
  const title = getTitle(name);
  const identifier = /(\w+)([[(].*)?$/.exec(name)?.[1] ?? title;
  const quoted = lines.findIndex((text) =>
    ['"', "'", "`"].some((mark) => text.includes(mark + title + mark)),
  );
  return quoted >= 0 ? quoted : lines.findIndex((text) => text.includes(` ${identifier}(`));
}

/** The line at `start`, and those that are indented under it or close it. Decorators come before it. */
function readBlock(lines: string[], start: number): string[] {
  const indent = getIndent(lines[start] ?? "");
  let isDecorator = true;
  const block = [];
  for (const line of lines.slice(start, start + MAX_LINES)) {
    if (getIndent(line) >= 0 && getIndent(line) <= indent && !/^\s*[\])}`]/.test(line)) {
      if (!isDecorator) break;
      isDecorator = /^\s*(@|#\[)/.test(line);
    }
    block.push(line);
  }
  return block;
}

/** Reads tests at one commit. */
export async function readSources(mirror: Mirror, commit: string, tests: Result[]): Promise<Source[]> {
  const files = new Map<string, string[]>();
  for (const { file } of tests)
    if (!files.has(file)) files.set(file, file ? ((await mirror.read(commit, file))?.split("\n") ?? []) : []);
  return tests.map((test) => {
    const lines = files.get(test.file) ?? [];
    const start = findLine(lines, test);
    const words =
      test.name
        .replaceAll(/(?<=[a-z])(?=[A-Z])/g, " ")
        .toLowerCase()
        .match(/[\p{L}\d]+/gu) ?? [];
    const name = words.filter((word) => !COMMON.has(word));
    if (start < 0) return { test, name };
    const code = readBlock(lines, start)
      .join("\n")
      .replace(getTitle(test.name), "")
      .replace(/\b(def|fn|func|void) \w+/, "");
    return {
      test,
      name,
      line: start + 1,
      exits: code.match(/\b(return|catch|except|suppress)\b/g)?.length ?? 0,
      body: (code.match(TOKEN) ?? []).filter((word) => !COMMON.has(word)),
    };
  });
}

/** Lines that cannot alter another test: blank ones, comments, imports of names and the frames of suites. */
const HARMLESS = /^\s*([\])};,]*|(\/\/|#).*|import .* from .*|from \S+ import .*|use .*;|describe\(.*\{)\s*$/;

/** Whether a file differs only by these new tests, so that its old tests are as they were. */
export async function onlyAddsTests(
  mirror: Mirror,
  { base, commit, path }: { base: string; commit: string; path: string },
  added: Result[],
): Promise<boolean> {
  const [before = [], after = []] = [
    (await mirror.read(base, path))?.split("\n"),
    (await mirror.read(commit, path))?.split("\n"),
  ];
  const rest = [...after];
  for (const start of added.map((test) => findLine(after, test))) {
    if (start >= 0) rest.fill("", start, start + readBlock(after, start).length);
  }
  // An attribute or a suite that is gone may matter. An import may gain names, but must stay with its module.
  const withoutNames = (line: string) => line.replace(/^import .* from |(?<=^from \S+) import .*/, "");
  const kept = new Set(after.map(withoutNames));
  const getCode = (lines: string[]) => lines.filter((line) => !HARMLESS.test(line)).join("\n");
  return getCode(rest) === getCode(before) && before.every((line) => kept.has(withoutNames(line)));
}

/** From 0, for lists with no word in the same place, to 1 for equal ones. */
export function measureLikeness(one: string[], other: string[]): number {
  if (one.length === 0 || other.length === 0) return 0;
  const letters = new Map(
    [...new Set([...one, ...other])].map((word, index) => [word, String.fromCharCode(index)]),
  );
  const spell = (words: string[]) => words.map((word) => letters.get(word)).join("");
  const shared = Math.max(one.length, other.length) - distance(spell(one), spell(other));
  return (2 * shared) / (one.length + other.length);
}

/** What stays the same when a test gets another title, or moves. */
export const getText = ({ test, body }: Source) =>
  body?.length ? body.join() : test.name || getStem(test.file);

export function groupBy<Item>(items: Item[], getKey: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = getKey(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** For each of `added` that is one of `gone` with another title or in another file: by its id, that old test. */
export async function findUnedited(
  mirror: Mirror,
  gone: { commit: string; tests: Result[] },
  added: { commit: string; tests: Result[] },
): Promise<Map<string, Result>> {
  const found = new Map<string, Result>();
  if (gone.tests.length === 0) return found;
  const old = groupBy(await readSources(mirror, gone.commit, gone.tests), getText);
  for (const source of await readSources(mirror, added.commit, added.tests)) {
    const same = old.get(getText(source))?.shift();
    if (same) found.set(source.test.id, same.test);
  }
  return found;
}
