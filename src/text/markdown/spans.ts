/** A piece of a paragraph or of an HTML block. Joined, the pieces' sources are the text. */
export interface Span {
  kind: "text" | "code" | "hidden" | "tag" | "open" | "close";
  source: string;
  /** For a `close` that ends a link or an image. */
  destination?: string;
}

/** Spaces, with the marks of a quote after a line end. */
export const SPACE = String.raw`(?:[ \t]|\n[ \t>]*(?![ \t>]))`;
export const TITLE = String.raw`(?:"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|\((?:\\[^]|[^()\\])*\))`;

const BARE = String.raw`\\\S|[^ \t\n()\\]`;
const DESTINATION = String.raw`<(?:\\.|[^<>\n\\])*>|(?!<)(?:${BARE}|\((?:${BARE}|\((?:${BARE})*\))*\))+`;
const LINK_END = new RegExp(
  String.raw`\]\(${SPACE}*(?:(${DESTINATION})(?:${SPACE}+${TITLE})?${SPACE}*)?\)`,
  "y",
);
const ATTRIBUTE = String.raw`[a-z_:][\w.:-]*(?:${SPACE}*=${SPACE}*(?:[^\s"'=<>\x60]+|'[^']*'|"[^"]*"))?`;
const TAG = new RegExp(String.raw`</?[a-z][a-z\d-]*(?:${SPACE}+${ATTRIBUTE})*${SPACE}*/?>`, "iy");
const AUTOLINK = /<[a-z][a-z\d+.-]{1,31}:[^\s<>]*>/iy;
/** In an HTML block the browser reads the tags, and it accepts almost anything as one. */
const LAX_TAG = /<\/?[a-z](?:\n[ \t]*>|=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*>?/iy;
/** On GitHub a backtick that touches a bare URL is part of the link, and opens no code span. */
const URL_WITH_TICK = String.raw`(?<![^\s*_~(])(?:https?://|www\.)[\w-]+\.[^\s<\x60[\]]{0,500}\x60[^\s<]*`;
const SPECIAL = new RegExp(String.raw`\\[^]|\x60+|<|!?\[|\]|${URL_WITH_TICK}`, "g");
const COMMENTS: [opening: RegExp, ending: string][] = [
  [/<!(?=--)/y, "-->"],
  [/<!\[CDATA\[/y, "]]>"],
  [/<\?/y, "?>"],
  [/<![a-z]/iy, ">"],
];

/**
 * Splits a block into the pieces that can hide text, from left to right as CommonMark does, in linear time. The mdast
 * parser is ten to fifty times slower on hostile text, and does not read HTML blocks as a browser does.
 */
export function parseSpans(text: string, { html }: { html: boolean }): Span[] {
  const found: Span[] = [];
  const special = html ? /</g : SPECIAL;
  const absent = new Set<string>();
  let position = 0;
  const brackets: { index: number; position: number }[] = [];
  let lastLink = -1;

  const matchAt = (pattern: RegExp) => {
    pattern.lastIndex = position;
    return pattern.exec(text);
  };
  const readThrough = (ending: string, from: number) => {
    if (absent.has(ending)) return undefined;
    const pattern = ending.startsWith("`")
      ? `(?<!\`)\`{${ending.length}}(?!\`)`
      : ending.replace(/[?\]]/g, "\\$&");
    const search = new RegExp(pattern, "g");
    search.lastIndex = from;
    if (search.test(text)) return text.slice(position, search.lastIndex);
    absent.add(ending);
    return undefined;
  };
  const readAngleBracket = (): Span | undefined => {
    for (const [opening, ending] of COMMENTS) {
      if (!matchAt(opening)) continue;
      const source = readThrough(ending, position + 2) ?? (html ? text.slice(position) : undefined);
      return source === undefined ? undefined : { kind: "hidden", source };
    }
    const link = html ? null : matchAt(AUTOLINK);
    if (link) return { kind: "text", source: link[0] };
    const tag = matchAt(html ? LAX_TAG : TAG);
    if (tag) return { kind: "tag", source: tag[0] };
    const bogus = html ? matchAt(/<[!/][^>]*>?/y) : null;
    return bogus ? { kind: "hidden", source: bogus[0] } : undefined;
  };
  const readClosingBracket = (): Span | undefined => {
    const open = brackets.pop();
    if (!open) return undefined;
    const image = found[open.index]?.source === "![";
    // A link cannot hold a link.
    const end = image || open.position > lastLink ? matchAt(LINK_END) : null;
    if (end && !image) lastLink = position;
    if (image && (end || text[position + 1] === "[")) {
      found.splice(open.index + 1, Infinity, { kind: "hidden", source: text.slice(open.position, position) });
    }
    return { kind: "close", source: end?.[0] ?? "]", destination: end ? (end[1] ?? "") : undefined };
  };
  const read = (token: string): Span | undefined => {
    if (token === "<") return readAngleBracket();
    if (token.startsWith("`")) {
      const source = readThrough(token, position + token.length);
      return source === undefined ? undefined : { kind: "code", source };
    }
    if (token === "[" || token === "![") {
      brackets.push({ index: found.length, position: position + token.length });
      return { kind: "open", source: token };
    }
    return token === "]" ? readClosingBracket() : undefined;
  };

  for (let match = matchAt(special); match; match = matchAt(special)) {
    found.push({ kind: "text", source: text.slice(position, match.index) });
    position = match.index;
    const span = read(match[0]) ?? { kind: "text", source: match[0] };
    found.push(span);
    position += span.source.length;
  }
  found.push({ kind: "text", source: text.slice(position) });
  return found.filter(({ source }) => source !== "");
}

/** Whether the browser is still inside a comment at the end of an HTML block. */
export function leavesCommentOpen(pieces: Span[]): boolean {
  const last = pieces.at(-1);
  return last?.kind === "hidden" && last.source.startsWith("<!--") && !last.source.endsWith("-->");
}
