import { splitLines } from "./encoding.ts";

// Web pages and word processors put other characters in the place of YAML's spaces and quotes.

const ODD_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;
const ZERO_WIDTH = /[\u200B\u2060\uFEFF]/g;
export const withPlainSpaces = (text: string) => text.replace(ZERO_WIDTH, "").replace(ODD_SPACES, " ");

const STRAIGHT_QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
/** An apostrophe looks like a closing single quote, but a letter follows it. */
export const CURLY_QUOTED = String.raw`[“„”][^“„”]*[“”]|‘(?:[^‘’]|’(?=\p{L}))*’`;

const GAP = String.raw`[\s\u200B\u2060]`;
const KEY = String.raw`(?:${STRAIGHT_QUOTED}|${CURLY_QUOTED}|[\w./@<\u200B-]+)${GAP}*:(?:${GAP}+|$)`;
/** The indentation with its dashes, the key with an anchor, and the rest. */
const LINE = new RegExp(String.raw`^((?:${GAP}|-(?=${GAP}))*)((?:${KEY})?(?:&\S+\s*)?)(.*)$`, "su");
const QUOTED_VALUE = new RegExp(String.raw`^(${STRAIGHT_QUOTED}|${CURLY_QUOTED})(${GAP}*|\s+#.*)$`, "su");
const IN_FLOW = new RegExp(
  String.raw`(?<=^|[\s[{,:])(${STRAIGHT_QUOTED})|(?<=(?:^|[[{,:])\s{0,9})(${CURLY_QUOTED})(?=\s*(?:[\]},:#]|$))|(?<=^|\s)#.*|[^]`,
  "gu",
);
/** Longer lines are no one's typing, and are left as they are. */
const MAX_LINE_LENGTH = 4000;

/** YAML as it was meant, line for line. What is inside a value stays as it is. */
export function normalizeYaml(text: string): string {
  const lines = splitLines(text);
  // Beside lines that are indented with spaces, a tab's depth would be a guess.
  const onlyTabs = !lines.some((line) => /^ +[^ #]/.test(withPlainSpaces(line)));
  let blockBelow = Infinity;
  let flowDepth = 0;

  function inFlow(value: string): string {
    return value.replace(IN_FLOW, (token, straight?: string, curly?: string) => {
      if (token === "[" || token === "{") flowDepth++;
      if (token === "]" || token === "}") flowDepth--;
      return straight ?? (curly ? straighten(curly) : withPlainSpaces(token));
    });
  }

  function tidyLine(written: string): string {
    const line = written.replace(/^\s+/, (indent) =>
      withPlainSpaces(onlyTabs ? indent.replaceAll("\t", "  ") : indent),
    );
    const column = line.search(/\S/);
    if (column === -1 || column > blockBelow || line.length > MAX_LINE_LENGTH) return line;
    blockBelow = Infinity;
    if (flowDepth > 0) return inFlow(line);

    const [, lead = "", key = "", value = ""] = LINE.exec(line) ?? [];
    const head = withPlainSpaces(lead + key.replace(new RegExp(`^(?:${CURLY_QUOTED})`, "u"), straighten));
    if (/^[[{]/.test(value)) return head + inFlow(value);
    if (/^[|>][\d+-]{0,2}(\s+#.*|\s*)$/.test(value)) {
      blockBelow = key.includes(":") ? withPlainSpaces(lead).length : lead.lastIndexOf("-");
      return head + withPlainSpaces(value);
    }
    const [, quoted, rest = ""] = QUOTED_VALUE.exec(value) ?? [];
    if (quoted) return head + (/^["']/.test(quoted) ? quoted : straighten(quoted)) + withPlainSpaces(rest);
    return head + value.replace(/(?<![\s\u200B\u2060])[\s\u200B\u2060]+(?:#\s|$)/, withPlainSpaces);
  }

  return lines.map(tidyLine).join("\n");
}

function straighten(curly: string): string {
  return `'${curly.slice(1, -1).replaceAll("'", "''")}'`;
}
