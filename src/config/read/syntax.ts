import { type Document, type ErrorCode, isAlias, isScalar, visit, type YAMLError } from "yaml";
import { MAX_MISTAKES } from "./limits.ts";
import { HAS_ZERO_BYTES, hasInvalidCharacters, NOT_UTF8 } from "./encoding.ts";
import { firstLine } from "../../text/words.ts";

export interface LocatedMistake {
  offset: number;
  text: string;
}

const READ_AS_TAG = "YAML reads a value that starts with `!` as a tag. Put the value in quotes.";
const READ_AS_ALIAS = "YAML reads a value that starts with `*` as an alias. Put the value in quotes.";
const READ_AS_COMMENT =
  "YAML reads `#` and the number after it as a comment. Put the value in quotes, or a space after the `#`.";

/** Patterns for the start of a line that YAML cannot read, each with its explanation. */
const COMMON_TYPOS: [RegExp, string][] = [
  [/^(<{7}|={7}|>{7})/, "This line is left from a merge conflict. Keep one side, and remove the markers."],
  [/^\s*(```|~~~)/, "This line is a Markdown code fence. Remove it."],
  [/^[\s-]*[\w-]+\s*：/, "This key ends in a full-width colon. Type `: ` in its place."],
  [/^[\s-]*[\w-]+:[^\s/]/, "This key has no space after its colon. Write `key: value`."],
  [/^[\s-]*[\w-]+\s*=/, "This key is followed by `=`. Write `key: value`."],
  [/^\s*[–—•]\s/, "This item starts with a long dash or a bullet. Type `- ` in its place."],
  [
    /^[\s-]*[\w-]+: +>=? ?v?\d/,
    "YAML reads a value that starts with `>` as a block of text. Put it in quotes.",
  ],
  [/^\s*\/\//, "This comment starts with `//`. Start it with `#`."],
];

export function explainTypoAt(text: string, offset: number): string | undefined {
  const start = text.slice(0, offset).lastIndexOf("\n") + 1;
  const line = firstLine(text.slice(start, start + 200));
  return COMMON_TYPOS.find(([pattern]) => pattern.test(line))?.[1];
}

/** Syntax errors, and valid YAML that does not mean what it seems to. */
export function findSyntaxMistakes(document: Document, text: string): LocatedMistake[] {
  if (text.includes("\0")) return [{ offset: text.indexOf("\0"), text: `This line ${HAS_ZERO_BYTES}` }];
  const errors = [...document.errors, ...document.warnings].slice(0, 2 * MAX_MISTAKES);
  // A tab causes other errors, which are not worth showing.
  const tabs = errors.filter(({ code }) => code === "TAB_AS_INDENT");
  if (tabs.length > 0) return tabs.map(explainSyntax);
  const misread = findMisreadValues(document, text);
  const getLineStart = ({ offset }: LocatedMistake) => text.lastIndexOf("\n", offset - 1);
  const explained = new Set(misread.map(getLineStart));
  // A cron without quotes is both an unknown alias and a syntax error. Only the first message says what to do.
  return errors
    .map(explainSyntax)
    .filter((mistake) => !explained.has(getLineStart(mistake)))
    .map(({ offset, text: message }) => ({ offset, text: explainTypoAt(text, offset) ?? message }))
    .concat(misread);
}

const SYNTAX_ERRORS: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: "This line is indented with a tab, and others with spaces. Use spaces.",
  MULTIPLE_DOCS: "A second YAML document starts here, and only one is read. Remove the `---`.",
  BLOCK_AS_IMPLICIT_KEY:
    "This is not valid YAML. Put a value that holds `: ` in quotes, and check the next line's indentation.",
  BAD_SCALAR_START: "YAML lets no value start with `@`, `%`, a comma or a backtick. Put it in quotes.",
  TAG_RESOLVE_FAILED: READ_AS_TAG,
};

const explainSyntax = ({ code, message, pos: [offset] }: YAMLError): LocatedMistake => ({
  offset,
  text: SYNTAX_ERRORS[code] ?? `This is not valid YAML: ${message.replace(/\s+/g, " ").slice(0, 200)}.`,
});

/** YAML silently reads `! grep x` as `grep x`, and `Fix #12` as `Fix`. */
function findMisreadValues(document: Document, text: string): LocatedMistake[] {
  const anchors = new Set<string>();
  const misread: LocatedMistake[] = [];
  visit(document, {
    Node(_key, node) {
      const [offset = 0, end = 0] = node.range ?? [];
      if (node.anchor) anchors.add(node.anchor);
      if (node.tag === "!") misread.push({ offset, text: READ_AS_TAG });
      if (isAlias(node) && !anchors.has(node.source)) misread.push({ offset, text: READ_AS_ALIAS });
      if (!isScalar(node) || typeof node.value !== "string") return;
      if (hasInvalidCharacters(node.value) && hasInvalidCharacters(text.slice(offset, end)))
        misread.push({ offset, text: `This value ${NOT_UTF8}` });
      if (node.type === "PLAIN" && /^ #\d/.test(text.slice(end, end + 3)))
        misread.push({ offset: end, text: READ_AS_COMMENT });
    },
  });
  return misread;
}
