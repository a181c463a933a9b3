import type { TreeMerge } from "../worktrees/contract.ts";

/** Where a file belongs that git moved out of the way, to a name that ends in one of the merged `commits`. */
export function originalPath(path: string, commits: string[]): string {
  const [, home = path, commit = ""] = /^(.+)~([0-9a-f]{40})$/s.exec(path) ?? [];
  return commits.includes(commit) ? home : path;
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

/** The folders that a path is in, at any depth. */
export function parentFolders(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
