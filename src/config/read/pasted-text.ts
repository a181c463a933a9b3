import { splitLines } from "./encoding.ts";

// Web pages and word processors replace YAML's spaces and quotes with characters that look the same. They must be put
// back before parsing, because they change the structure: `“a: b”` is a map to YAML.

const ODD_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;
const ZERO_WIDTH = /[\u200B\u2060\uFEFF]/g;
export const withPlainSpaces = (text: string) => text.replace(ZERO_WIDTH, "").replace(ODD_SPACES, " ");

const STRAIGHT_QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
/** An apostrophe looks like a closing single quote, but a letter follows it. */
export const CURLY_QUOTED = String.raw`[“„”][^“„”]*[“”]|‘(?:[^‘’]|’(?=\p{L}))*’`;

const GAP = String.raw`[\s\u200B\u2060]`;
const KEY = String.raw`(?:${STRAIGHT_QUOTED}|${CURLY_QUOTED}|[\w./@<\u200B-]+)${GAP}*:(?:${GAP}+|$)`;
/** Groups: the indentation with its dashes, the key with its anchor, and the value. */
const LINE = new RegExp(String.raw`^((?:${GAP}|-(?=${GAP}))*)((?:${KEY})?(?:&\S+\s*)?)(.*)$`, "su");
const QUOTED_VALUE = new RegExp(String.raw`^(${STRAIGHT_QUOTED}|${CURLY_QUOTED})(${GAP}*|\s+#.*)$`, "su");
/** One token between brackets or braces: a straight-quoted value, a curly-quoted one, a comment or any character. */
const FLOW_TOKEN = new RegExp(
  String.raw`(?<=^|[\s[{,:])(${STRAIGHT_QUOTED})|(?<=(?:^|[[{,:])\s{0,9})(${CURLY_QUOTED})(?=\s*(?:[\]},:#]|$))|(?<=^|\s)#.*|[^]`,
  "gu",
);
/** Longer lines are left as they are, which limits the time that the patterns can take. */
const MAX_LINE_LENGTH = 4000;

/** Repairs the spaces, tabs and quotes around keys and values. Line numbers and the text inside values are kept. */
export function normalizeYaml(text: string): string {
  const lines = splitLines(text);
  // Next to lines that are indented with spaces, a tab's width would be a guess.
  const onlyTabs = !lines.some((line) => /^ +[^ #]/.test(withPlainSpaces(line)));
  // Lines that are indented further than this belong to a block of text (`|` or `>`).
  let blockIndent = Infinity;
  let flowDepth = 0;

  function normalizeFlow(value: string): string {
    return value.replace(FLOW_TOKEN, (token, straight?: string, curly?: string) => {
      if (token === "[" || token === "{") flowDepth++;
      if (token === "]" || token === "}") flowDepth--;
      return straight ?? (curly ? straighten(curly) : withPlainSpaces(token));
    });
  }

  function normalizeLine(written: string): string {
    const line = written.replace(/^\s+/, (indent) =>
      withPlainSpaces(onlyTabs ? indent.replaceAll("\t", "  ") : indent),
    );
    const column = line.search(/\S/);
    if (column === -1 || column > blockIndent || line.length > MAX_LINE_LENGTH) return line;
    blockIndent = Infinity;
    if (flowDepth > 0) return normalizeFlow(line);

    const [, lead = "", key = "", value = ""] = LINE.exec(line) ?? [];
    const head = withPlainSpaces(lead + key.replace(new RegExp(`^(?:${CURLY_QUOTED})`, "u"), straighten));
    if (/^[[{]/.test(value)) return head + normalizeFlow(value);
    if (/^[|>][\d+-]{0,2}(\s+#.*|\s*)$/.test(value)) {
      blockIndent = key.includes(":") ? withPlainSpaces(lead).length : lead.lastIndexOf("-");
      return head + withPlainSpaces(value);
    }
    const [, quoted, rest = ""] = QUOTED_VALUE.exec(value) ?? [];
    if (quoted) return head + (/^["']/.test(quoted) ? quoted : straighten(quoted)) + withPlainSpaces(rest);
    return head + value.replace(/(?<![\s\u200B\u2060])[\s\u200B\u2060]+(?:#\s|$)/, withPlainSpaces);
  }

  return lines.map(normalizeLine).join("\n");
}

function straighten(curly: string): string {
  return `'${curly.slice(1, -1).replaceAll("'", "''")}'`;
}
