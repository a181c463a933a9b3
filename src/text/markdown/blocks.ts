import type { Nodes, Root } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";

/** Consecutive whole lines, including the markers of the quotes and lists around them. */
export interface Block {
  kind: "paragraph" | "fenced" | "indented" | "html" | "other";
  /** In a quote or a list. */
  nested: boolean;
  /** The index of the first line, and where in that line the block starts. */
  start: number;
  column: number;
  lines: string[];
}

type Leaf = Omit<Block, "lines">;

// The parser takes quadratic time on some input (thousands of list items, or of `[`), and anyone can write a comment. So
// it is given a window of lines at a time, and only the start of each line.
const WINDOW_LINES = 200;
const WINDOW_CHARACTERS = 4000;
const LINE_START = 160;
const BLOCK_ENDERS = /`|-->|\?>|\]\]>|<\/(?:pre|script|style|textarea)>|>/gi;
const CONTAINERS = ["root", "blockquote", "list", "listItem"];
/** The parser's constructs that do not affect blocks. */
const UNUSED = [
  "attention",
  "autolink",
  "characterEscape",
  "characterReference",
  "codeText",
  "definition",
  "htmlText",
  "labelEnd",
  "labelStartImage",
  "labelStartLink",
];

/** Splits Markdown into its blocks, in linear time. With `html: false`, HTML is ordinary text. */
export function parseBlocks(markdown: string, { html }: { html: boolean }): Block[] {
  const lines = markdown.split(/\r\n?|\n/);
  const leaves = classify(lines.map(shorten), html ? UNUSED : [...UNUSED, "htmlFlow"]);
  const found: Block[] = [];
  lines.forEach((line, index) => {
    const leaf = leaves[index] ?? { kind: "other", nested: false, start: index, column: 0 };
    const last = found.at(-1);
    if (last?.start === leaf.start) last.lines.push(line);
    else found.push({ ...leaf, start: index, lines: [line] });
  });
  return found;
}

function shorten(line: string): string {
  // The parser skips a byte order mark at the start of a window.
  const start = line.slice(0, LINE_START).replace(/^\uFEFF/, "x");
  const rest = line.slice(LINE_START);
  if (!/[^ \t]/.test(rest)) return start;
  const enders = new Set(line.slice(LINE_START - "</textarea>".length).match(BLOCK_ENDERS));
  return `${start}x${[...enders].join(" ")}`;
}

function classify(lines: string[], disabled: string[]): (Leaf | undefined)[] {
  const leaves: (Leaf | undefined)[] = lines.map(() => undefined);
  let context: number[] = [];
  let next = 0;
  while (next < lines.length) {
    const end = windowEnd(lines, next);
    const shown = [...context, ...Array.from({ length: end - next }, (_, index) => next + index)];
    const text = shown.map((index) => `${lines[index]}\n`).join("");
    const root = fromMarkdown(text, { extensions: [{ disable: { null: disabled } }] });
    const first = (node: Nodes) => shown[(node.position?.start.line ?? 1) - 1] ?? next;
    const last = ({ position }: Nodes) =>
      shown[(position?.end.line ?? 1) - (position?.end.column === 1 ? 2 : 1)] ?? end - 1;

    leaves.fill(undefined, next, end);
    const found = getLeaves(root, false);
    for (const { node, nested } of found) {
      const { column = 1, offset = 0 } = node.position?.start ?? {};
      const leaf = { kind: getKind(node, text[offset]), nested, start: first(node), column: column - 1 };
      leaves.fill(leaf, Math.max(next, leaf.start), last(node) + 1);
    }
    if (end === lines.length) break;

    // The last block may continue. Parse it again whole, or if it fills the window, repeat its opening lines.
    const open = lastBlockOrItem(root);
    if (open && first(open) > next) {
      context = [];
      next = first(open);
    } else {
      const leaf = found.at(-1)?.node;
      const opening = open ? [first(open), ...(leaf ? [first(leaf), last(leaf)] : []), end - 1] : [];
      context = [...new Set(opening)].sort((a, b) => a - b);
      next = end;
    }
  }
  return leaves;
}

function windowEnd(lines: string[], start: number): number {
  const limit = Math.min(lines.length, start + WINDOW_LINES);
  let end = start;
  for (let characters = 0; end < limit && characters < WINDOW_CHARACTERS; end++) {
    characters += lines[end]?.length ?? 0;
  }
  return end;
}

function lastBlockOrItem(root: Root): Nodes | undefined {
  const block = root.children.at(-1);
  return block?.type === "list" ? block.children.at(-1) : block;
}

function getLeaves(node: Nodes, nested: boolean): { node: Nodes; nested: boolean }[] {
  if (!("children" in node) || !CONTAINERS.includes(node.type)) return [{ node, nested }];
  return node.children.flatMap((child) => getLeaves(child, node.type !== "root"));
}

function getKind(node: Nodes, firstCharacter = ""): Block["kind"] {
  if (node.type === "code") return /[`~]/.test(firstCharacter) ? "fenced" : "indented";
  if (node.type === "html") return "html";
  // A line of dashes under a paragraph makes a heading of it, which people rarely intend.
  const underlined = node.type === "heading" && node.position?.start.line !== node.position?.end.line;
  return node.type === "paragraph" || underlined ? "paragraph" : "other";
}
