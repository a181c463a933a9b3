import { countSharedEnds } from "./diff.ts";
import { isProse, type Syntax } from "./kinds.ts";
import { interleave } from "./sides.ts";
import {
  isBullet,
  isContinuation,
  isHeading,
  isRelease,
  isWhole,
  splitStatements,
  type Statement,
} from "./statements.ts";

/** How the file around an addition is laid out. */
export interface Layout {
  syntax: Syntax;
  lineEnd: string;
  /** Whether blank lines separate the items of its lists. */
  hasLooseLists(this: void): boolean;
}

const MODIFIERS =
  /^((export|default|async|pub(\(\w+\))?|public|private|static|final|abstract|readonly|const(?= +(fn|enum) )|ENV|ARG) +)+/;
const NAMES = [
  /^(?:def|class|function|func|fn|fun|const|let|var|val|type|interface|enum|struct|trait|mod|gem|#define)[ *]+(?:mut )?["']?([\w$.-]+)/,
  /^["']?([\w$@][\w$@./-]*)["']?(?:\[[\w,]+\])?(?:\??\s*(?::(?!:)|[<>~!]?=)| v\d)/,
  /^([\w$]+)\([^"'`()]*\)[^()]*\{$/,
  /^(case .+):/,
  /^- ((?:name|id): .+)/,
  /^(return)\b/,
];
const MIN_DRAFT_LENGTH = 40;
/** Each statement of one addition is compared with each of the other. */
const MAX_LINES = 5000;
const LINK_NAME = /^(\[.+?\]):/;
export const IMPORT = /^(import|from|use|using|require|export \*|#include|@import) /;
const LIST_ITEM = /^[\w./*@!-]+$|,$/;

/** What a statement defines, and so cannot be there twice. */
function findName({ head = "" }: Statement, syntax: Syntax): string | undefined {
  const patterns = isProse(syntax) ? [LINK_NAME] : NAMES;
  const text = head.replace(MODIFIERS, "");
  return patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
}

/** Whether it means the same wherever it is. A step such as `flush();`, or a paragraph, depends on its neighbours. */
function standsAlone(statement: Statement, syntax: Syntax): boolean {
  const { head = "", lines, before, after } = statement;
  if (isHeading(statement) || isBullet(head) || findName(statement, syntax)) return true;
  if (isProse(syntax)) return false;
  if (IMPORT.test(head) || LIST_ITEM.test(lines.at(-1)?.trim().replace(/^end$/, "") ?? "")) return true;
  return lines.length > 1 && before.length + after.length > 0 && !/^(if|for|while)\b/.test(head);
}

/** The statements before the first at `level`, and then each at that level with those under it. */
function splitAt(statements: Statement[], level: number) {
  const leading: Statement[] = [];
  const parts: { key: string; top: Statement; under: Statement[] }[] = [];
  for (const top of statements) {
    if (top.level === level) parts.push({ key: top.lines.join(""), top, under: [] });
    else (parts.at(-1)?.under ?? leading).push(top);
  }
  return { leading, parts };
}

const toWords = ({ lines }: Statement) => `${lines.join("").trim().replaceAll(/\s+/g, " ")} `;

/** An addition that was amended on one branch, and not on another that has a copy, is not two additions. */
const isDraftOf = (draft: string, text: string) => draft.length >= MIN_DRAFT_LENGTH && text.startsWith(draft);

/** Whether what only one side adds contradicts what only the other adds. */
function contradict(olders: Statement[], newers: Statement[], syntax: Syntax): boolean {
  const names = new Set(olders.map((statement) => findName(statement, syntax)));
  names.delete(undefined);
  if (newers.some((statement) => names.has(findName(statement, syntax)))) return true;
  const texts = newers.map(toWords);
  if (
    olders.map(toWords).some((one) => texts.some((other) => isDraftOf(one, other) || isDraftOf(other, one)))
  )
    return true;
  // Nothing here tells which of two releases is the later.
  return (
    syntax === "changelog" && olders.length > 0 && newers.length > 0 && [...olders, ...newers].some(isRelease)
  );
}

/** What is deeper comes first, since it goes on with what is above it, and must not end up under the other side's. */
function mergeStatements(olders: Statement[], newers: Statement[], syntax: Syntax): Statement[] | undefined {
  if (olders.length === 0 || newers.length === 0) return [...olders, ...newers];
  const level = [...olders, ...newers].reduce((lowest, one) => Math.min(lowest, one.level), Infinity);
  const [one, other] = [splitAt(olders, level), splitAt(newers, level)];
  // The order of "Added" and "Fixed" means nothing.
  const canReorder = syntax === "changelog" && level < 0 && !newers.some(isRelease);
  const rank = ({ key }: { key: string }) => one.parts.findIndex((part) => part.key === key);
  const matches =
    interleave(one.parts, other.parts) ??
    (canReorder
      ? interleave(
          one.parts,
          other.parts.toSorted((a, b) => rank(a) - rank(b)),
        )
      : undefined);
  if (matches === undefined) return undefined;
  const onlyOlder = matches.flatMap(({ older, newer }) => (older && !newer ? older.top : []));
  const onlyNewer = matches.flatMap(({ older, newer }) => (newer && !older ? newer.top : []));
  if (contradict(onlyOlder, onlyNewer, syntax)) return undefined;
  // What both sides add is kept once, which puts each side's statements among the other's.
  const isMixed = onlyOlder.length > 0 && onlyNewer.length > 0 && onlyOlder.length < one.parts.length;
  if (isMixed && ![...one.parts, ...other.parts].every(({ top }) => standsAlone(top, syntax)))
    return undefined;
  const merged = [mergeStatements(one.leading, other.leading, syntax)];
  for (const { older, newer } of matches) {
    const { top } = older ?? newer;
    merged.push([top], mergeStatements(older?.under ?? [], newer?.under ?? [], syntax));
  }
  return merged.every((part) => part !== undefined) ? merged.flat() : undefined;
}

/** The blank lines between two statements. */
function chooseGap(last: Statement, next: Statement, { syntax, lineEnd, hasLooseLists }: Layout): string[] {
  // Neighbours on one side share the very same list.
  if (last.after === next.before) return next.before;
  const gap = last.after.length > next.before.length ? last.after : next.before;
  if (syntax === "code") return gap;
  if (gap.length === 0) return isHeading(next) ? [lineEnd] : [];
  return [last, next].every(({ head = "" }) => isBullet(head)) && !hasLooseLists() ? [] : gap;
}

/** Whether the code of both sides keeps its meaning when it no longer touches the lines above or below it. */
function canFollow(olders: Statement[], newers: Statement[]): boolean {
  const [first, last, next, end] = [olders[0], olders.at(-1), newers[0], newers.at(-1)];
  if (!first || !last || !next || !end) return true;
  // A decorator or a comment is for the line below it.
  if (last.head === undefined && last.after.length === 0 && end.head !== undefined) return false;
  // An `else` is for the line above it. So is an item of YAML, which need not be indented under its key.
  if (isContinuation(next) && !isContinuation(first)) return false;
  if (
    next.level === last.level &&
    isBullet(next.head ?? "") &&
    last.head?.endsWith(":") &&
    !isBullet(last.head)
  )
    return false;
  // A line that is further left may be inside a statement, as a heredoc is. So no side is cut there.
  return next.level <= last.level || (first.level === last.level && next.level === end.level);
}

/** What two sides add at one place, as one addition. Undefined when it takes judgement. */
export function joinAdditions(older: string[], newer: string[], layout: Layout): string[] | undefined {
  const { syntax } = layout;
  const [shared] = countSharedEnds(older, newer);
  if (shared === older.length) return newer;
  if (shared === newer.length) return older;
  if (Math.min(older.length, newer.length) > MAX_LINES) return undefined;
  const [olders, newers] = [splitStatements(older, syntax), splitStatements(newer, syntax)];
  if (syntax === "code" && !canFollow(olders, newers)) return undefined;
  const merged = mergeStatements(olders, newers, syntax);
  // A piece of a statement may be like a piece of another, and each still needs its own.
  const dropsPiece =
    syntax === "code" &&
    merged?.length !== olders.length + newers.length &&
    !(isWhole(older, syntax) && isWhole(newer, syntax));
  if (dropsPiece) return undefined;
  return merged?.flatMap((statement, index) => {
    const last = merged[index - 1];
    const after = index === merged.length - 1 ? statement.after : [];
    return [...(last ? chooseGap(last, statement, layout) : statement.before), ...statement.lines, ...after];
  });
}
