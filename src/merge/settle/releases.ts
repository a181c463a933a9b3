import { joinAdditions, type Layout } from "./additions.ts";
import { isBlank, isHeading, splitStatements, type Statement } from "./statements.ts";

const isUnreleased = (statement: Statement) =>
  isHeading(statement) && /^\W*unreleased\b/i.test(statement.head ?? "");

/** The headings that `added` is under when it follows `above`, the highest first. */
export function findHeadings(above: string[], added: string[]): Statement[] {
  let level = Math.min(0, splitStatements(added, "changelog")[0]?.level ?? -Infinity);
  const headings = [];
  for (const statement of splitStatements(above, "changelog").toReversed()) {
    if (statement.level >= level) continue;
    headings.unshift(statement);
    level = statement.level;
  }
  return headings;
}

/** Puts entries under their own headings again, after a release took their neighbours. Only "Unreleased" is known to be their place. */
export function addToUnreleased(
  lines: string[],
  { headings, added }: { headings: Statement[]; added: string[] },
  layout: Layout,
): string[] | undefined {
  const statements = splitStatements(lines, "changelog");
  const [from, first] = [headings.findIndex(isUnreleased), statements.findIndex(isUnreleased)];
  const unreleased = statements[first];
  if (from < 0 || unreleased === undefined) return undefined;
  if (splitStatements(added, "changelog").some(({ level }) => level <= unreleased.level)) return undefined;
  const next = statements.findIndex(({ level }, index) => index > first && level <= unreleased.level);
  const countLines = (some: Statement[]) =>
    some.reduce((sum, one) => sum + one.before.length + one.lines.length, 0);
  const start = countLines(statements.slice(0, first)) + unreleased.before.length;
  const end = countLines(next < 0 ? statements : statements.slice(0, next));
  const isText = (line: string) => !isBlank(line);
  const section = [
    ...headings
      .slice(from)
      .flatMap((one, index) => [...(index === 0 ? unreleased : one).lines, ...one.after]),
    ...added.slice(added.findIndex(isText), added.findLastIndex(isText) + 1),
  ];
  const joined = joinAdditions(lines.slice(start, end), section, layout);
  return joined && [...lines.slice(0, start), ...joined, ...lines.slice(end)];
}
