import type { TreeMerge } from "../worktrees/contract.ts";
import type { Conflicts, Pair } from "./contract.ts";

/** The original path of a file that git moved out of the way to `path~commit`. */
export function originalPath(path: string, commits: string[]): string {
  const [, original = path, commit = ""] = /^(.+)~([0-9a-f]{40})$/s.exec(path) ?? [];
  return commits.includes(commit) ? original : path;
}

/** The paths in conflict. Some conflicts, such as a folder that was split in two, have no file of their own. */
export function pathsInConflict({ versions, conflicts }: TreeMerge, commits: string[]): string[] {
  const files = new Set(versions.map(({ path }) => originalPath(path, commits)));
  const others = conflicts
    .map(({ paths }) => paths.map((path) => originalPath(path, commits)))
    .filter((paths) => !paths.some((path) => files.has(path)));
  return [...new Set([...files, ...others.flat()])].toSorted();
}

export function without(paths: string[], others: string[]): string[] {
  const gone = new Set(others);
  return paths.filter((path) => !gone.has(path));
}

export function parentFolders(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

export const listPaths = ({ real, settled }: Conflicts) => [...real, ...settled.map(({ path }) => path)];

/** The files of a conflict that need an agent. */
export const listRealFiles = ({ files, settled = [] }: Pair) =>
  without(files, listPaths({ real: [], settled }));

/** The conflict of a pair in some of the files. Only a batch that settles can tell whether it is mechanical. */
export function toConflict(
  between: Pair["between"],
  files: string[],
  found: Conflicts,
  settles: boolean,
): Pair {
  const settled = found.settled.filter(({ path }) => files.includes(path));
  const pair = { between, files: files.toSorted() };
  return settles ? { ...pair, mechanical: settled.length === files.length, settled } : pair;
}
