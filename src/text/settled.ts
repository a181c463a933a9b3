import { formatList } from "./words.ts";

export const WAYS_TO_SETTLE = ["both", "union", "keys", "locked", "unreleased"] as const;

/** A file that needed no agent, though a plain merge leaves it in conflict or puts an entry under a past release. */
export interface Settlement {
  path: string;
  how: (typeof WAYS_TO_SETTLE)[number];
}

const MAX_FILES = 10;

export const HOW_SETTLED: Record<Settlement["how"], string> = {
  both: "both additions kept",
  union: "merge=union",
  keys: "merged by key",
  locked: "locked again",
  unreleased: "new entries kept under Unreleased, out of the last release",
};

/** Such as "CHANGELOG.md (both additions kept) and package.json (merged by key)". */
export function describeSettled(settlements: Settlement[], formatPath: (path: string) => string): string {
  const all = [...new Set(settlements.map(({ path, how }) => `${formatPath(path)} (${HOW_SETTLED[how]})`))];
  const rest = all.length > MAX_FILES ? [`${all.length - MAX_FILES} more`] : [];
  return formatList([...all.slice(0, MAX_FILES), ...rest]);
}
