import { AUTHOR } from "../git/git.ts";
import { decodePath } from "../git/paths.ts";
import type { BareMirror } from "../mirror/mirror.ts";

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/** The change between two commits or trees. Without `from`, it adds all the files of `to`. */
export interface Diff {
  from?: string;
  to: string;
}

/** Applies the change to the files of `onto`, with no checkout. `conflicts` lists the paths where it does not apply. */
export async function cherryPick(
  mirror: BareMirror,
  { from = EMPTY_TREE, to }: Diff,
  onto: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const [before, after, target] = await Promise.all([mirror.tree(from), mirror.tree(to), mirror.tree(onto)]);
  if (before === after || after === target) return { tree: target, conflicts: [] };
  if (before === target) return { tree: after, conflicts: [] };
  // Git 2.39 cannot be given a merge base, so placeholder commits supply it.
  const placeholder = (tree: string, ...parents: string[]) =>
    mirror.commit(tree, parents, "Placeholder", AUTHOR, 0);
  const base = await placeholder(before);
  const [merge] = await mirror.plumbing.mergePairs([
    [await placeholder(target, base), await placeholder(after, base)],
  ]);
  if (!merge) throw new Error(`Git gave no result for the changes of ${to} on ${onto}.`);
  const paths = [...merge.versions.map(({ path }) => path), ...merge.conflicts.flatMap(({ paths }) => paths)];
  return { tree: merge.tree, conflicts: [...new Set(paths)].map(decodePath) };
}

/** A commit on top of `parent` that gets the same id each time. */
export async function privateCommit(mirror: BareMirror, tree: string, parent: string, message: string) {
  const time = (await mirror.plumbing.describe([parent])).get(parent)?.time;
  return mirror.commit(tree, [parent], message, AUTHOR, time);
}
