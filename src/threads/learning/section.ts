// The section of the instructions file that holds the learned rules. Every other byte of the file stays as it is.

import { cut } from "../../text/cut.ts";
import { type Block, parseBlocks } from "../../text/markdown/blocks.ts";
import { isSameRule } from "./rule.ts";

export const SECTION_TITLE = "Rules from reviews";
/** A prompt has room for this much of the section, however long the rest of the file is. */
export const MAX_SECTION_BYTES = 20_000;

const FILE_TITLE = "# Instructions for agents";
const ITEM = /^[-*+] /;

/** Each line keeps its end. */
const splitLines = (text: string) => text.split(/(?<=\n|\r(?!\n))/);
const parse = (text: string) => parseBlocks(text.replace(/^\uFEFF/, ""), { html: true });

function parseHeading({ kind, nested, lines }: Block) {
  const [first = ""] = lines;
  const [, marks, title] = /^ {0,3}(#{1,6})[ \t]+([^#]*)/.exec(first) ?? [];
  const [, underline] = /^ {0,3}([=-])\1*\s*$/.exec(lines.at(-1) ?? "") ?? [];
  if (nested) return undefined;
  if (kind === "other" && marks) return { level: marks.length, title };
  return kind === "paragraph" && underline ? { level: underline === "=" ? 1 : 2, title: first } : undefined;
}

/** As indexes of lines. `body` is the first after the heading, and each of `items` has the lines of one list item. */
function findSection(text: string) {
  if (!text.toLowerCase().includes(SECTION_TITLE.toLowerCase())) return undefined;
  const blocks = parse(text);
  const headings = blocks.map(parseHeading);
  const at = headings.findIndex((one) => one?.title?.trim().toLowerCase() === SECTION_TITLE.toLowerCase());
  const [heading, level] = [blocks[at], headings[at]?.level];
  if (!heading || !level) return undefined;
  const end = blocks.find((_, index) => index > at && (headings[index]?.level ?? 7) <= level)?.start;
  const items: number[][] = [];
  for (const { nested, start, lines } of blocks.slice(at)) {
    if (start === end) break;
    if (nested && ITEM.test(lines[0] ?? "")) items.push([]);
    if (nested) items.at(-1)?.push(...lines.map((_, index) => start + index));
  }
  return { start: heading.start, body: heading.start + heading.lines.length, end, items };
}

function listItems(text: string) {
  const lines = splitLines(text);
  return (findSection(text)?.items ?? []).map((indexes) => ({
    indexes,
    rule: indexes
      .map((index) => lines[index]?.trimEnd() ?? "")
      .join("\n")
      .replace(ITEM, ""),
  }));
}

/** The list item or paragraph that says the same as the rule, anywhere in the file. */
export const findRule = (text: string, rule: string) =>
  parse(text)
    .filter(({ kind }) => kind === "paragraph")
    .map(({ lines, column }) => lines.join(" ").slice(column))
    .find((paragraph) => isSameRule(paragraph, rule));

const getLineEnd = (text: string) => /\r\n|\n|\r/.exec(text)?.[0] ?? "\n";
const endLine = (text: string, end: string) => (/[\r\n]$/.test(text) ? text : text + end);

/** A file that ends inside a code block or a comment would swallow the heading, so that is closed first. */
function withSection(text: string): string {
  if (findSection(text)) return text;
  const end = getLineEnd(text);
  const whole = endLine(text.trim() ? text : FILE_TITLE, end);
  const append = (closing: string) => {
    const before = closing ? whole + closing + end : whole;
    return `${before}${splitLines(before).at(-1)?.trim() ? end : ""}## ${SECTION_TITLE}${end}`;
  };
  const [fence = ""] =
    /[`~]{3,}/.exec(parse(text).findLast(({ kind }) => kind === "fenced")?.lines[0] ?? "") ?? [];
  return ["", fence, "-->", "</pre>"].map(append).find(findSection) ?? append("");
}

/** Adds the rule as the last item of the section, which is made if there is none. */
export function addRule(text: string, rule: string): string {
  const whole = withSection(text);
  const [lines, end] = [splitLines(whole), getLineEnd(whole)];
  const { body = lines.length, items = [] } = findSection(whole) ?? {};
  const last = items.at(-1);
  const at = last ? Math.max(...last) + 1 : body;
  const model = last ? lines[Math.min(...last)] : lines.find((line) => ITEM.test(line));
  const item = `${model?.[0] ?? "-"} ${rule.replaceAll("\n", end)}${end}`;
  const [before, after] = [endLine(lines.slice(0, at).join(""), end), lines.slice(at).join("")];
  return [before, last ? "" : end, item, lines[at]?.trim() ? end : "", after].join("");
}

const withoutLines = (text: string, indexes: number[]) =>
  splitLines(text)
    .filter((_, index) => !indexes.includes(index))
    .join("");

/** All but the rules and the blank lines. */
function getFrame(text: string): string {
  const whole = withSection(text);
  const rest = withoutLines(whole, findSection(whole)?.items.flat() ?? []);
  return rest.replaceAll(/\s+/g, " ").trim();
}

/** Makes in `onto` the changes to the rules that lead from `from` to `to`. Undefined if more than rules has changed. */
export function carryRules({ from, to, onto }: Record<"from" | "to" | "onto", string>): string | undefined {
  if (getFrame(from) !== getFrame(to)) return undefined;
  const listRules = (text: string) => listItems(text).map(({ rule }) => rule);
  const [before, after] = [listRules(from), listRules(to)];
  const removed = listItems(onto).filter(({ rule }) => before.includes(rule) && !after.includes(rule));
  let result = withoutLines(
    onto,
    removed.flatMap(({ indexes }) => indexes),
  );
  for (const rule of after)
    if (!before.includes(rule) && !findRule(result, rule)) result = addRule(result, rule);
  return result;
}

function splitSection(text: string) {
  const lines = splitLines(text);
  const { start = lines.length, end = lines.length } = findSection(text) ?? {};
  return { section: lines.slice(start, end).join(""), rest: lines.toSpliced(start, end - start).join("") };
}

export const isSectionFull = (text: string) =>
  Buffer.byteLength(splitSection(text).section) > MAX_SECTION_BYTES;

/** The section is usually last, where a plain cut would drop it. In a file that is too long, it goes first. */
export function cutKeepingRules(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const { section, rest } = splitSection(text);
  const kept = section && `${cut(section, MAX_SECTION_BYTES).trimEnd()}\n\n`;
  return kept + cut(rest, maxBytes - Buffer.byteLength(kept));
}
