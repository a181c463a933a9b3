import { isProse, type Syntax } from "./kinds.ts";

/** Lines that are never taken apart: a function with its comment, an item of a list, or a heading. */
export interface Statement {
  /** Its indentation. A heading's is below zero, and lower for a higher rank. */
  level: number;
  lines: string[];
  /** Its first line that is no comment or decorator, trimmed. */
  head?: string;
  /** The blank lines on each side. */
  before: string[];
  after: string[];
}

const CONTINUES =
  /^([)\]}]|<\/|\/?>|\*\/|(end|fi|done|esac|else|elif|elsif|except|catch|finally)\b(?![-.\w]))/;
const LEADS_IN = /^(@(?!import|use)|#(?!\s*(include|define|import)\b)|\/[/*]|\*[ /]|\*$|-- |<!--|\[.*\]$)/;
const UNDERLINE = /^([=\-~^"+*])\1{2,}\s*$/;
const BARE_RELEASE = /^\[?((version |release |v)?\d+\.\d+|unreleased\]?:?\s*$)/i;

export const isBlank = (line: string) => /^[ \t\r\n]*$/.test(line);
export const isBullet = (line: string) => /^[ \t]*[-*+][ \t]/.test(line);
export const isHeading = ({ level }: Statement) => level < 0;
export const isRelease = (statement: Statement) =>
  isHeading(statement) && /(?<![#\d])\d/.test(statement.head ?? "");
export const isContinuation = ({ lines }: Statement) => CONTINUES.test(lines[0]?.trim() ?? "");

/** A brace on a line of its own starts the body of the line above, unless it is in a list. */
const opensBody = (text: string, above = "") => text === "{" && /[^,;{}[(\s]\s*$/.test(above);

/** The level of a heading that starts with `line`. */
function getHeadingLevel(syntax: Syntax, line: string, next = ""): number | undefined {
  if (syntax === "code") return undefined;
  if (syntax === "sections") return line.startsWith("[") ? -1 : undefined;
  const marks = /^(#{1,6}|={1,6}) /.exec(line)?.[1];
  if (marks) return marks.length - 10;
  if (isBullet(line) || /^[ \t]/.test(line)) return undefined;
  if (UNDERLINE.test(next)) return { "=": -9, "-": -8 }[next.charAt(0)] ?? -7;
  return syntax === "changelog" && BARE_RELEASE.test(line) ? -8 : undefined;
}

/** Whether a line belongs to the statement before it. */
function continues(syntax: Syntax, last: Statement, line: string, level: number): boolean {
  const isAdjacent = last.after.length === 0;
  // Each `[[table]]` is a new one, so what follows it is never merged with what follows another.
  if (syntax === "sections" && last.head?.startsWith("[[")) return !line.startsWith("[[");
  if (level < 0) return isAdjacent && last.head === undefined;
  if (isHeading(last)) return isAdjacent && UNDERLINE.test(line);
  if (level !== last.level) return level > last.level;
  const isItem = isBullet(last.head ?? "");
  if (isProse(syntax)) return isAdjacent && isItem && !isBullet(line);
  // YAML lets a key's list have the key's own indentation.
  if (isBullet(line) && !isItem && last.head?.endsWith(":")) return true;
  const text = line.trim();
  if (isAdjacent && opensBody(text, last.lines.at(-1))) return true;
  return CONTINUES.test(text) || (isAdjacent && last.head === undefined);
}

/** Splits lines by their layout alone, which works for most languages and needs no parser for any. */
export function splitStatements(lines: string[], syntax: Syntax): Statement[] {
  const quotes = isProse(syntax) ? /^[ \t]*```/g : /"""|'''|(?<![\\"'])`|`(?!["'])/g;
  const statements: Statement[] = [];
  let blanks: string[] = [];
  let isQuoted = false;
  for (const [index, line] of lines.entries()) {
    if (isBlank(line)) {
      blanks.push(line);
      continue;
    }
    const level = getHeadingLevel(syntax, line, lines[index + 1]) ?? line.search(/[^ \t]/);
    let last = statements.at(-1);
    if (last && (isQuoted || continues(syntax, last, line, level)))
      for (const one of [...blanks, line]) last.lines.push(one);
    else statements.push((last = { level, lines: [line], before: blanks, after: [] }));
    const text = line.trim();
    const isHead =
      isProse(syntax) || level < 0 || (level === last.level && !LEADS_IN.test(text) && !CONTINUES.test(text));
    if (last.head === undefined && isHead) Object.assign(last, { head: text, level });
    last.after = blanks = [];
    if ((line.match(quotes)?.length ?? 0) % 2 === 1) isQuoted = !isQuoted;
  }
  return statements;
}

/** Whether lines that follow the line `above` neither start nor end in the middle of a statement. */
export function isWhole(lines: string[], syntax: Syntax, above = ""): boolean {
  const statements = splitStatements(lines, syntax);
  const [first, last] = [statements[0], statements.at(-1)];
  if (first?.head === undefined || last?.head === undefined || first.level !== last.level) return false;
  if (syntax === "code" && isBullet(first.head) && !isBullet(last.head)) return false;
  return !isContinuation(first) && !opensBody(lines[0]?.trim() ?? "", above);
}
