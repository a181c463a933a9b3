import { stripInvisible } from "../printable.ts";
import { type Block, parseBlocks } from "./blocks.ts";
import { normalizeLabel, parseDefinitions } from "./definitions.ts";
import { leavesCommentOpen, parseSpans, type Span } from "./spans.ts";
import { mapCells } from "./table.ts";

/** GitHub renders these tags, or prints them as text. It drops any other without a trace. */
const SHOWN_TAGS = new Set(
  `a b blockquote br code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd li ol p pre q s samp
   strike strong sub summary sup table tbody td tfoot th thead tr tt ul var
   iframe script style textarea title`.split(/\s+/),
);
const INVISIBLE_ENTITIES = /^&(?:zwn?j|lrm|rlm|shy|ZeroWidthSpace|NoBreak|Invisible\w+|Negative\w+Space);$/;

/** A definition shows only through the links that use its label. */
interface Piece {
  text: string;
  label?: string;
}

/** Only what a reader of the rendered page sees, still as Markdown. Nobody approved the hidden text. */
export function visibleText(markdown: string): string {
  const pieces: Piece[] = [];
  for (const block of parseBlocks(markdown, { html: true })) {
    const text = block.lines.join("\n");
    if (block.kind === "indented") {
      pieces.push({ text });
    } else if (block.kind === "fenced") {
      // Of the words after an opening fence, only the language has an effect.
      pieces.push({ text: text.replace(/^([^`~]*[`~]+[ \t]*\S{0,30})[^\n]*/, "$1") });
    } else if (block.kind === "html") {
      const found = parseSpans(text, { html: true });
      pieces.push({ text: keepVisible(found) });
      if (leavesCommentOpen(found)) break;
    } else {
      for (const piece of paragraph(block)) pieces.push(piece);
    }
  }

  const body = pieces.flatMap(({ text, label }) => (label === undefined ? [text] : [])).join("\n");
  const usedLabels = new Set(
    Array.from(body.matchAll(/\[([^[\]]+)\](?!\()/g), ([, label = ""]) => normalizeLabel(label)),
  );
  const kept = pieces.filter(({ label }) => label === undefined || usedLabels.delete(normalizeLabel(label)));
  return stripInvisible(kept.map(({ text }) => text).join("\n"))
    .replace(/^(?:[ \t]*\n)+/, "")
    .trimEnd();
}

/** GitHub shows a title as plain text, so tags and brackets in it are part of what was approved. */
export const visibleTitle = (title: string) => stripInvisible(title).replaceAll(/\s+/g, " ").trim();

function paragraph(block: Block): Piece[] {
  const visible = (lines: string[]) =>
    mapCells(lines, (source) => keepVisible(parseSpans(source, { html: false })));
  const text = block.lines.join("\n");
  if (/^\[\^[^\]\s]+\]:/.test(text.slice(block.column))) {
    const footnotes = text.split(/\n(?=\[\^[^\]\s]+\]:)/);
    return footnotes.map((note) => ({
      label: /\[(\^[^\]]+)/.exec(note)?.[1],
      text: visible(note.split("\n")),
    }));
  }
  const { defined, rest } = parseDefinitions(block);
  const pieces = defined.map(({ label, destination }) => ({
    label,
    text: `[${label}]: ${address(destination)}`,
  }));
  return rest.length === 0 ? pieces : [...pieces, { text: visible(rest) }];
}

function keepVisible(found: Span[]): string {
  const kept: string[] = [];
  for (const { kind, source, destination } of found) {
    if (kind === "hidden") continue;
    if (kind === "tag") kept.push(visibleTag(source));
    else if (kind === "text") kept.push(source.replace(/&#?\w+;/g, visibleEntity));
    else if (destination === undefined) kept.push(source);
    else if (kept.at(-1) === "[") kept.pop();
    else kept.push(`](${address(destination)})`);
  }
  return kept.join("");
}

function visibleTag(tag: string): string {
  const [, slash = "", name = ""] = /^<(\/?)([^\s/>]+)/.exec(tag) ?? [];
  if (!SHOWN_TAGS.has(name.toLowerCase())) return "";
  const target = /^(?:a|img)$/i.test(name) ? /\s(href|src)=["']?(https?:\/\/[^\s"'<>]+)/i.exec(tag) : null;
  return target && !slash ? `<${name} ${target[1]}="${target[2]}">` : `<${slash}${name}>`;
}

function visibleEntity(entity: string): string {
  if (INVISIBLE_ENTITIES.test(entity)) return "";
  const point = Number(entity.slice(2, -1).replace(/^x/i, "0x"));
  if (!entity.startsWith("&#") || !Number.isInteger(point) || point > 0x10ffff) return entity;
  return stripInvisible(String.fromCodePoint(point)) === "" ? "" : entity;
}

/** An address with spaces could hide a sentence, so only its first word is kept. */
function address(destination: string): string {
  return destination.replace(/^<([^\s>]*)[^]*/, "<$1>");
}
