import { update } from "../../merge/update/update.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";

/** The paths that differ between two commits. A renamed file counts under both names. */
export async function listChangedPaths(mirror: Mirror, from: string, to: string): Promise<string[]> {
  return (await mirror.changes(from, to)).flatMap(({ path, from: old }) => (old ? [path, old] : [path]));
}

/** Those of `commits` that the mirror has, each once. */
export async function filterPresent(
  mirror: Mirror,
  commits: Iterable<string | undefined>,
): Promise<string[]> {
  const present = [];
  for (const commit of new Set(commits)) if (commit && (await mirror.has(commit))) present.push(commit);
  return present;
}

/** The message of a commit that is only a step in a calculation, and is never pushed. */
export const SCRATCH_MESSAGE = "Scratch";

export const hasSameTree = async (mirror: Mirror, one: string, other: string) =>
  (await mirror.tree(one)) === (await mirror.tree(other));

/** Like `isAncestor`, for a commit that the mirror may lack. */
export const isInHistory = async (mirror: Mirror, commit: string, tip: string) =>
  (await mirror.has(commit)) && mirror.isAncestor(commit, tip);

/** Always makes a commit. The files that conflict keep their markers. */
export async function mergeWithMarkers(
  { mirror, author }: RepoMirror,
  ours: string,
  theirs: string,
  message = SCRATCH_MESSAGE,
) {
  const result = await update({ mirror, author, ours, theirs, message });
  if (result.kind === "merged") return { commit: result.commit, conflicts: [] };
  const commit = await mirror.commit(result.marked, [ours, theirs], message, author);
  return { commit, conflicts: result.files.map(({ path }) => path) };
}
