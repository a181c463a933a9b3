import { formatList } from "./words.ts";

/** A file whose conflict needed no agent: both additions kept, `merge=union`, JSON merged by key, or locked again. */
export interface Settlement {
  path: string;
  how: "both" | "union" | "keys" | "locked";
}

const MAX_FILES = 10;

export const HOW_SETTLED: Record<Settlement["how"], string> = {
  both: "both additions kept",
  union: "merge=union",
  keys: "merged by key",
  locked: "locked again",
};

/** Such as "CHANGELOG.md (both additions kept) and package.json (merged by key)". */
export function describeSettled(settlements: Settlement[], formatPath: (path: string) => string): string {
  const all = [...new Set(settlements.map(({ path, how }) => `${formatPath(path)} (${HOW_SETTLED[how]})`))];
  const rest = all.length > MAX_FILES ? [`${all.length - MAX_FILES} more`] : [];
  return formatList([...all.slice(0, MAX_FILES), ...rest]);
}
