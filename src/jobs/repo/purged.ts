import { fetchFormerTips } from "../../github/branches.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { filterPresent } from "../work/commits.ts";
import type { RepoMirror } from "./repo-mirror.ts";

/**
 * A commit is "purged" if a forced push removed it from a branch. Returns the newest purged commits that `head`
 * contains, which merging it would bring back.
 */
export async function findPurgedCommits(
  mirror: Mirror,
  { head, tip, formerTips }: { head: string; tip: string; formerTips: (string | undefined)[] },
): Promise<string[]> {
  const purged = new Set<string>();
  for (const former of await filterPresent(mirror, formerTips)) {
    const shared = await mirror.mergeBase(former, head);
    if (shared && !(await mirror.isAncestor(shared, tip))) purged.add(shared);
  }
  return [...purged];
}

/** A branch's tips before its forced pushes. They are fetched into the mirror. */
export async function fetchForcePushedTips(repo: RepoMirror, branch: string): Promise<string[] | undefined> {
  const tips = await fetchFormerTips(repo.repository, branch);
  for (const tip of tips ?? []) await repo.fetchCommit(tip);
  return tips;
}

/** One purged commit of `base` for each PR that contains any. The heads must be in the mirror. */
export async function fetchPurged(
  repo: RepoMirror,
  base: { branch: string; commit: string },
  pulls: { number: number; head: string; base?: string; baseCommit?: string }[],
): Promise<Map<number, string>> {
  const rewrites = (await fetchForcePushedTips(repo, base.branch)) ?? [];
  const found = new Map<number, string>();
  for (const { number, head, base: own, baseCommit } of pulls) {
    // GitHub's list can lag behind the push.
    const formerTips = [...rewrites, own === base.branch ? baseCommit : undefined];
    const [purged] = await findPurgedCommits(repo.mirror, { head, tip: base.commit, formerTips });
    if (purged) found.set(number, purged);
  }
  return found;
}
