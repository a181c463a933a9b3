import type { Mirror } from "../../worktrees/contract.ts";

const MAX_FILES = 100;
const SHOWN = { lines: 5, length: 200 };

/** Lines that were merged into a file and are gone from it. A binary file has no `count`. */
export interface Removed {
  path: string;
  count?: number;
  /** The first few. */
  lines: string[];
}

/** Indentation is left out, since moving code into a block loses nothing. */
const trimmedLines = (text = "") => text.split("\n").flatMap((line) => line.trim() || []);

/** The lines that `one` has more often than `other`, and those that it has no more often. */
function compare(one: string[], other: string[]): { only: string[]; both: string[] } {
  const left = new Map<string, number>();
  for (const line of other) left.set(line, (left.get(line) ?? 0) + 1);
  const result: ReturnType<typeof compare> = { only: [], both: [] };
  for (const line of one) {
    const count = left.get(line) ?? 0;
    left.set(line, count - 1);
    result[count > 0 ? "both" : "only"].push(line);
  }
  return result;
}

/** The lines that `theirs` added to `from`, and that the change from `base` to `head` removes again. */
export async function findRemovedLines(
  mirror: Mirror,
  { from, theirs }: { from: string; theirs: string },
  { base, head }: { base: string; head: string },
): Promise<Removed[]> {
  const theirChanges = new Map((await mirror.changes(from, theirs)).map((change) => [change.path, change]));
  const changedByBoth = (await mirror.changes(base, head)).flatMap((ours) => {
    const change = theirChanges.get(ours.from ?? ours.path);
    return change && change.status !== "deleted" && ours.lines?.removed !== 0 ? [{ ours, change }] : [];
  });
  const read = async (commit: string, path: string) => trimmedLines(await mirror.read(commit, path));
  const removed = [];
  for (const { ours, change } of changedByBoth.slice(0, MAX_FILES)) {
    const { path } = change;
    if (!change.lines) {
      removed.push({ path, lines: [] });
      continue;
    }
    const added = compare(await read(theirs, path), await read(from, change.from ?? path)).only;
    const gone = compare(await read(base, path), await read(head, ours.path)).only;
    const lost = compare(gone, added).both;
    const lines = lost.slice(0, SHOWN.lines).map((line) => line.slice(0, SHOWN.length));
    if (lost.length > 0) removed.push({ path, count: lost.length, lines });
  }
  return removed;
}
