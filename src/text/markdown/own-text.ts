import type { Block } from "./blocks.ts";
import { parseDefinitions } from "./definitions.ts";
import { leavesCommentOpen, parseSpans } from "./spans.ts";

const mask = (text: string) => text.replaceAll(/[^\n]/g, "\0");

/**
 * The lines of the blocks, with only what their author says in their own words. Each character of a quote, of code and
 * of hidden text becomes `\0`, so that positions stay the same.
 */
export function keepOwnText(blocks: Block[]): string[] {
  let openQuotes = 0;
  let isHidden = false;
  return blocks.flatMap((block) => {
    const { kind, lines, column } = block;
    if (isHidden || kind === "fenced" || kind === "indented") return lines.map(mask);
    const shown = kind === "paragraph" ? parseDefinitions(block).rest : lines;
    if (shown.length === 0) return lines.map(mask);
    const [first = ""] = lines;
    // A footnote shows only if something refers to it.
    const isOwn = !first.slice(0, column).includes(">") && !/^\[\^[^\]\s]+\]:/.test(first.slice(column));
    const spans = parseSpans(shown.join("\n"), { html: kind === "html" });
    isHidden = leavesCommentOpen(spans);
    const pieces = spans.map((span) => {
      const tag = span.kind === "tag" ? /^<(\/?)(?:blockquote|code|pre)\b/i.exec(span.source) : null;
      if (tag) openQuotes = Math.max(0, openQuotes + (tag[1] ? -1 : 1));
      const isProse = ["text", "open", "close"].includes(span.kind) && span.destination === undefined;
      return isOwn && isProse && openQuotes === 0 ? span.source : mask(span.source);
    });
    return [...lines.slice(0, -shown.length).map(mask), ...pieces.join("").split("\n")];
  });
}
