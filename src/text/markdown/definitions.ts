import type { Block } from "./blocks.ts";
import { SPACE, TITLE } from "./spans.ts";

const DEFINITION = new RegExp(
  String.raw`[ \t>]*\[((?:\\[^]|[^[\]\\]){1,999})\]:${SPACE}*(<[^<>\n]*>|[^ \t\n]+)` +
    String.raw`(?:${SPACE}+${TITLE})?[ \t]*\n`,
  "y",
);

/** The link reference definitions at the start of a paragraph, which are not shown, and the lines after them. */
export function parseDefinitions({ lines, column }: Block) {
  const text = `${lines.join("\n")}\n`;
  const defined = [];
  let position = 0;
  DEFINITION.lastIndex = column;
  for (let match = DEFINITION.exec(text); match; match = DEFINITION.exec(text)) {
    const [, label = "", destination = ""] = match;
    defined.push({ label, destination });
    position = DEFINITION.lastIndex;
  }
  return { defined, rest: text.slice(position).split("\n").slice(0, -1) };
}

export const normalizeLabel = (label: string) => label.trim().replace(/\s+/g, " ").toLowerCase();
