import { cut, cutMiddle } from "../../text/cut.ts";
import { escapeMarkdown } from "../../text/markdown/escape.ts";
import { visibleText } from "../../text/markdown/visible.ts";
import { disableTriggers } from "../../text/triggers.ts";
import { paragraphs } from "./format.ts";

/** How a repository wants its commits and PRs to read. */
export interface Conventions {
  conventional: boolean;
  /** The repository has commitlint with its conventional rules. */
  linted: boolean;
  style?: string;
  /** Recent subjects. */
  examples: string[];
  template?: string;
}

const normalizeLine = (line: string) =>
  line
    .toLowerCase()
    .replace(/\[[ x]\]/, "")
    .replaceAll(/[^\p{L}\d]/gu, "");

const HEADING = /^ {0,3}#{1,6} /;
const CHECKBOX = /^ {0,3}[-*+] \[[ x]\] /i;

/** Tests whether a line of the summary starts with a given line of the template. */
function createLineMatcher(summary: string) {
  const own = summary.split("\n").map(normalizeLine);
  return (line: string) => own.some((one) => one.startsWith(normalizeLine(line)));
}

/** The sections and checkboxes that a summary has left out. */
function getMissingSections(template: string, summary: string): string {
  const has = createLineMatcher(summary);
  let isMissing = false;
  const lines = visibleText(template)
    .split("\n")
    .filter((line) => {
      if (HEADING.test(line)) isMissing = !has(line);
      return CHECKBOX.test(line) ? !has(line) : isMissing;
    });
  return lines.join("\n").trim();
}

/** Whether a summary is the template, filled in: it has most of its headings and checkboxes, or else of its lines. */
export function followsTemplate(summary: string, template: string): boolean {
  const lines = visibleText(template).split("\n").filter(normalizeLine);
  const landmarks = lines.filter((line) => HEADING.test(line) || CHECKBOX.test(line));
  const wanted = landmarks.length > 0 ? landmarks : lines;
  return wanted.filter(createLineMatcher(summary)).length * 2 >= wanted.length;
}

const MAX_BYTES = 14_000;

/** The template, filled in or blank. Only the template's own lines keep their HTML and images. */
export function fillTemplate(template: string, summary?: string): string {
  if (summary === undefined) return cut(disableTriggers(template), MAX_BYTES);
  const markup = new Set(
    visibleText(template)
      .split("\n")
      .filter((line) => /<\/?[a-z]|!\[/i.test(line)),
  );
  const blank = cut(disableTriggers(getMissingSections(template, summary)), MAX_BYTES / 2);
  for (let room = MAX_BYTES; ; room /= 2) {
    const parts = [""];
    for (const line of cutMiddle(visibleText(summary), Math.floor(room)).split("\n")) {
      if (markup.has(line)) parts.push(line, "");
      else parts.push(`${parts.pop()}${line}\n`);
    }
    const text = paragraphs(
      ...parts.map((part, index) => (index % 2 === 1 ? disableTriggers(part) : escapeMarkdown(part))),
      blank,
    );
    if (Buffer.byteLength(text) <= MAX_BYTES) return text;
  }
}
