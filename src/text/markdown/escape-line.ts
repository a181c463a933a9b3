import { disableMentions, WORD_JOINER } from "../triggers.ts";

const URL_PART = String.raw`[^\s<>\x60\\|()[\]"]`;
const TOKEN = new RegExp(
  [
    String.raw`(?<escape>\\[!-/:-@[-\x60{-~])`,
    String.raw`(?<span>(?<ticks>\x60+)(?!\x60)(?:.{1,1000}?(?<!\x60)\k<ticks>(?!\x60))?)`,
    String.raw`(?<link>\]\((?:${URL_PART}|\(${URL_PART}*\))*(?: "[\w .,:'-]*")?\)|<https?://${URL_PART}+>)`,
    String.raw`(?<url>(?:://|www\.)${URL_PART}*)`,
    String.raw`&(?!(?:amp|lt|gt|quot|apos|copy|[mn]dash|hellip|[lr]arr|times);)(?=#?\w+;)`,
    String.raw`<|!(?=\[)|\](?=[(:])|~{3,}`,
  ].join("|"),
  "gi",
);
const ENTITY = /&(?=#?\w+;)(?!amp;)/g;

/**
 * Keeps a line's emphasis, links and code spans, and disables HTML, images, definitions, fences and mentions. Code
 * spans are left as written, so anything that could make GitHub find different spans is escaped.
 */
export function escapeProseLine(line: string, { table }: { table: boolean }): string {
  let result = "";
  let between = "";
  let position = 0;
  for (const match of line.matchAll(TOKEN)) {
    between += line.slice(position, match.index);
    position = match.index + match[0].length;
    const { span, ticks } = match.groups ?? {};
    if (span === undefined || span === ticks) {
      between += rewrite(match);
      continue;
    }
    // A bare URL would run on into the span's opening backtick, and a table would split the span.
    const word = between.slice(Math.max(between.lastIndexOf(" "), between.lastIndexOf("\t")) + 1);
    const gap = /:\/\/|www\./i.test(word) ? " " : "";
    result += disableMentions(between) + gap + (table ? span.replace(/(?<!\\)\|/g, "\\|") : span);
    between = "";
  }
  return result + disableMentions(between + line.slice(position));
}

function rewrite({ 0: token, groups = {} }: RegExpMatchArray): string {
  if (groups.link ?? groups.url) {
    const address = token.replaceAll("@", "%40").replace(ENTITY, "&amp;");
    return address.endsWith("!") ? address + WORD_JOINER : address;
  }
  if (groups.span) return "&#96;".repeat(token.length);
  switch (token) {
    case "\\`":
      return "&#96;";
    case "<":
    case "\\<":
      return "&lt;";
    case "&":
    case "\\&":
      return "&amp;";
    case "!":
    case "]":
      return token + WORD_JOINER;
    default:
      return groups.escape ?? token.replaceAll("~", "\\~");
  }
}
