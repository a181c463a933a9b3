import { printable, printableLine } from "../printable.ts";
import { disableMentions, disableTriggers, WORD_JOINER } from "../triggers.ts";
import { type Block, parseBlocks } from "./blocks.ts";
import { escapeProseLine } from "./escape-line.ts";
import { isTableRule } from "./table.ts";

const TRAILER = /^([ \t]*(?:[a-z-]+-by|on-behalf-of|skip-checks))(?=[ \t]*:)/gim;
const CONTAINER_MARKS = /^[ \t>*+\d.)-]*/;

/** Untrusted Markdown as a blockquote that keeps its formatting but triggers nothing. Leave a blank line after it. */
export function quote(markdown: string): string {
  return escapeLines(markdown)
    .map((line) => (line === "" ? ">" : `> ${line}`))
    .join("\n");
}

/** Like `quote`, without the blockquote. No line of it can be another bot's command or a git trailer. */
export function escapeMarkdown(markdown: string): string {
  const disableCommand = (line: string) => line.replace(/^([ \t]*)\/(?=[a-z])/i, `$1${WORD_JOINER}/`);
  return escapeLines(markdown, disableCommand).join("\n").replace(TRAILER, `$1${WORD_JOINER}`);
}

function escapeLines(markdown: string, mapProse = (line: string) => line): string[] {
  const text = disableTriggers(printable(markdown))
    .replace(/^(?:[ \t]*\n)+/, "")
    .trimEnd();
  return parseBlocks(text, { html: false }).flatMap((block) =>
    block.kind === "fenced" || block.kind === "indented"
      ? rewriteCode(block)
      : escapeProse(block).map(mapProse),
  );
}

/** One line of literal text, safe in a table cell and as a link's text. */
export function escapeInline(text: string): string {
  return disableMentions(disableTriggers(printableLine(text)))
    .replace(/[\\`*[\]|~$]|(?<![a-z\d])_|_(?![a-z\d])|^[#+=/-]|(?<=^\d{1,9})[.)](?= |$)|!$/gi, "\\$&")
    .replace(/&(?=#?\w+;)/g, "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
}

/** An inline code span, safe in a table cell. Outside a table, a `|` shows with its backslash. */
export function code(text: string): string {
  const content = disableTriggers(printableLine(text))
    .replaceAll("\\|", `\\${WORD_JOINER}|`)
    .replaceAll("|", "\\|");
  const ticks = backticksFor(content, 1);
  const padding = /^`|`$/.test(content) ? " " : "";
  return `${ticks}${padding}${content || " "}${padding}${ticks}`;
}

/** A code block for a log. It must start a line. */
export const fenced = (text: string, language = "") =>
  fencedVerbatim(disableTriggers(printable(text)).trimEnd(), language);

/** Only for a prompt: on GitHub, its text could still trigger something. */
export function fencedVerbatim(content: string, language = ""): string {
  const fence = backticksFor(content);
  return `${fence}${language}\n${content}\n${fence}`;
}

/** Text for a commit message or a title, where there is no markup to escape with. */
export function escapePlainText(text: string): string {
  // The `fix` of a conventional commit must stay whole, so the issue reference is disabled instead.
  const safe = printable(text).replace(/^fix(\([^()\n]*\))?!?: \S*/, (start) =>
    start.replaceAll(/(#|gh-|\/)(?=\d)/gi, `$&${WORD_JOINER}`),
  );
  return disableMentions(disableTriggers(safe)).replace(TRAILER, `$1${WORD_JOINER}`);
}

function escapeProse({ lines }: Block): string[] {
  const table = lines.some(isTableRule);
  return lines.map((line) => escapeProseLine(expandTabs(line), { table }));
}

/**
 * Rewrites a code block: after a blank line, evenly indented, in a fence that its content cannot close. It is then
 * code even to a parser that reads the lists around it differently.
 */
function rewriteCode({ kind, lines, column, nested }: Block): string[] {
  const [opening = ""] = lines;
  const marks = expandTabs(CONTAINER_MARKS.exec(opening.slice(0, column))?.[0] ?? "");
  const [, oldFence = "", language = ""] = /^(`+|~+)[ \t]*([\w+#.-]*)/.exec(opening.slice(column)) ?? [];
  const margin = new RegExp(`^[ ${nested ? ">" : ""}]{0,${marks.length + (kind === "indented" ? 4 : 0)}}`);
  const body =
    kind === "fenced"
      ? lines.slice(1)
      : [marks.replace(/./g, " ") + opening.slice(column), ...lines.slice(1)];
  const content = body.map((line) =>
    (marks || kind === "indented" ? expandTabs(line) : line).replace(margin, ""),
  );
  const closing = content.at(-1)?.trim() ?? "";
  if (kind === "fenced" && closing.startsWith(oldFence) && /^(`+|~+)$/.test(closing)) content.pop();

  const fence = backticksFor(content.join("\n"));
  const first = nested ? marks.replace(/[^ ]$/, "$& ") : "";
  const indent = first.replace(/[^>]/g, " ");
  const blank = /^[ >]*/.exec(first)?.[0].trimEnd() ?? "";
  return [blank, first + fence + language, ...[...content, fence].map((line) => indent + line)];
}

/** A quote marker moves the tab stops, which would change what a tab means. */
function expandTabs(line: string): string {
  return line.replace(CONTAINER_MARKS, (marks) =>
    marks.replace(/([^\t]*)(\t|$)/g, (_, text: string, tab: string) =>
      tab ? text + " ".repeat(4 - (text.length % 4)) : text,
    ),
  );
}

/** A run of backticks that `content` cannot close. */
function backticksFor(content: string, min = 3): string {
  return "`".repeat(
    (content.match(/`+/g) ?? []).reduce((count, run) => Math.max(count, run.length + 1), min),
  );
}
