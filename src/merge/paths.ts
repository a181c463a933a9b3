import type { TreeMerge } from "../worktrees/contract.ts";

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
