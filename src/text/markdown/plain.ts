import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { printableLine } from "../printable.ts";
import { truncate } from "../words.ts";

/** The parser is slow on long hostile text. */
const MAX_SOURCE_LENGTH = 1000;
const BLOCKS = ["root", "blockquote", "list", "listItem"];

function getText(node: Nodes): string {
  if ("value" in node) return node.value;
  return "children" in node ? node.children.map(getText).join(BLOCKS.includes(node.type) ? " " : "") : " ";
}

/** The start of a message as one line with no markup. A log is left out, unless the sentence before it leads into it. */
export function toPlainText(markdown: string): string {
  const texts: string[] = [];
  for (const block of fromMarkdown(truncate(markdown, MAX_SOURCE_LENGTH)).children)
    if (block.type !== "code" || texts.at(-1)?.endsWith(":")) texts.push(getText(block));
  return printableLine(texts.join(" "));
}
