import type { Batch } from "../../merge/contract.ts";
import type { PullHead } from "../../threads/model/batch-status.ts";
import type { Member } from "../../threads/repository/searches.ts";
import type { Job } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { openComparisonCache } from "./comparison-cache.ts";
import { openLocker } from "./locker.ts";

/** The base's name in a proof, where PRs are named by their numbers. */
export const BASE = "base";

/** Brings a commit, and the heads of PRs, into the mirror. */
export async function fetchCommits(repo: RepoMirror, commit: string, pulls: PullHead[] = []): Promise<void> {
  for (const { number, head } of [{ number: undefined, head: commit }, ...pulls]) {
    if (await repo.mirror.has(head)) continue;
    if (number) await repo.fetchPullHead(number);
    if (!(await repo.fetchCommit(head))) throw new Error(`GitHub no longer has commit ${head}.`);
  }
}

export async function fetchBatch(
  job: Job,
  repo: RepoMirror,
  base: string,
  members: Member[],
): Promise<Batch> {
  await fetchCommits(repo, base, members);
  const { mirror, author } = repo;
  const branches = members.map(({ number, head, on }) => ({
    name: `${number}`,
    commit: head,
    on: on?.toString(),
  }));
  const comparisonCache = openComparisonCache(job);
  const numbers = members.map(({ number }) => number);
  const settle = { locker: openLocker(job, repo, { commit: base }, numbers) };
  return { mirror, author, base: { name: BASE, commit: base }, branches, comparisonCache, settle };
}
