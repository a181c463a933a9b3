import { blocks, type Block } from "./blocks.ts";
import { withoutUnseen } from "./characters.ts";
import { leavesCommentOpen, SPACE, spans, TITLE, type Span } from "./spans.ts";

/** GitHub renders these tags, or prints them as text. It drops any other without a trace. */
const SHOWN_TAGS = new Set(
  `a b blockquote br code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd li ol p pre q s samp
   strike strong sub summary sup table tbody td tfoot th thead tr tt ul var
   iframe script style textarea title`.split(/\s+/),
);
const DEFINITION = new RegExp(
  String.raw`[ \t>]*\[((?:\\[^]|[^[\]\\]){1,999})\]:${SPACE}*(<[^<>\n]*>|[^ \t\n]+)(?:${SPACE}+${TITLE})?[ \t]*(?:\n|$)`,
  "y",
);
const UNSEEN_NAMES = /^&(?:zwn?j|lrm|rlm|shy|ZeroWidthSpace|NoBreak|Invisible\w+|Negative\w+Space);$/;

/** A definition shows only through the links that use its label. */
interface Piece {
  text: string;
  label?: string;
}

/** What a reader of the rendered page sees, still as Markdown. Nobody approved the rest. */
export function visible(markdown: string): string {
  const pieces: Piece[] = [];
  for (const block of blocks(markdown, { html: true })) {
    const text = block.lines.join("\n");
    if (block.kind === "indented") {
      pieces.push({ text });
    } else if (block.kind === "fenced") {
      // Of the words after an opening fence, only the language has an effect.
      pieces.push({ text: text.replace(/^([^`~]*[`~]+[ \t]*\S{0,30})[^\n]*/, "$1") });
    } else if (block.kind === "html") {
      const found = spans(text, { html: true });
      pieces.push({ text: shown(found) });
      if (leavesCommentOpen(found)) break;
    } else {
      for (const piece of paragraph(block)) pieces.push(piece);
    }
  }

  const body = pieces.flatMap(({ text, label }) => (label === undefined ? [text] : [])).join("\n");
  const unclaimed = new Set(
    Array.from(body.matchAll(/\[([^[\]]+)\](?!\()/g), ([, label = ""]) => fold(label)),
  );
  const kept = pieces.filter(({ label }) => label === undefined || unclaimed.delete(fold(label)));
  return withoutUnseen(kept.map(({ text }) => text).join("\n"))
    .replace(/^(?:[ \t]*\n)+/, "")
    .trimEnd();
}

function paragraph({ lines, column }: Block): Piece[] {
  const text = lines.join("\n");
  const seen = (source: string) => shown(spans(source, { html: false }));
  const footnote = /^\[(\^[^\]\s]+)\]:/.exec(text.slice(column));
  if (footnote) {
    return text
      .split(/\n(?=\[\^[^\]\s]+\]:)/)
      .map((note) => ({ label: /\[(\^[^\]]+)/.exec(note)?.[1], text: seen(note) }));
  }

  const pieces: Piece[] = [];
  let position = 0;
  DEFINITION.lastIndex = column;
  for (let match = DEFINITION.exec(text); match; match = DEFINITION.exec(text)) {
    const [, label = "", destination = ""] = match;
    pieces.push({ label, text: `[${label}]: ${address(destination)}` });
    position = DEFINITION.lastIndex;
  }
  return position > 0 && position === text.length
    ? pieces
    : [...pieces, { text: seen(text.slice(position)) }];
}

function shown(found: Span[]): string {
  const kept: string[] = [];
  const opened: number[] = [];
  found.forEach(({ kind, source, destination }, index) => {
    if (kind === "open") opened.push(kept.length);
    if (kind === "tag") kept.push(shownTag(source));
    else if (kind === "text") kept.push(source.replace(/&#?\w+;/g, shownEntity));
    else if (kind === "code" || kind === "open") kept.push(source);
    else if (kind === "close") {
      const start = opened.pop() ?? 0;
      const isLink = destination !== undefined || found[index + 1]?.source === "[";
      if (isLink && kept[start] === "![") kept.length = start + 1;
      if (destination !== undefined && kept.length === start + 1 && kept[start] === "[") kept.pop();
      else kept.push(destination === undefined ? "]" : `](${address(destination)})`);
    }
  });
  return kept.join("");
}

function shownTag(tag: string): string {
  const [, slash = "", name = ""] = /^<(\/?)([^\s/>]+)/.exec(tag) ?? [];
  if (!SHOWN_TAGS.has(name.toLowerCase())) return "";
  const target = /^(?:a|img)$/i.test(name) ? /\s(href|src)=["']?(https?:\/\/[^\s"'<>]+)/i.exec(tag) : null;
  return target && !slash ? `<${name} ${target[1]}="${target[2]}">` : `<${slash}${name}>`;
}

function shownEntity(entity: string): string {
  if (UNSEEN_NAMES.test(entity)) return "";
  const point = Number(entity.slice(2, -1).replace(/^x/i, "0x"));
  if (!entity.startsWith("&#") || !Number.isInteger(point) || point > 0x10ffff) return entity;
  return withoutUnseen(String.fromCodePoint(point)) === "" ? "" : entity;
}

/** An address with spaces in it is a sentence, so only its first word stays. */
function address(destination: string): string {
  return destination.replace(/^<([^\s>]*)[^]*/, "<$1>");
}

function fold(label: string): string {
  return label.trim().replace(/\s+/g, " ").toLowerCase();
}
