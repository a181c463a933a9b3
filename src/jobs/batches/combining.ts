import pLimit from "p-limit";
import type { Batch } from "../../merge/contract.ts";
import type { PullHead } from "../../threads/model/batch-status.ts";
import type { Member } from "../../threads/repository/searches.ts";
import type { Job } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { openComparisonCache } from "./comparison-cache.ts";
import { openLocker } from "./locker.ts";

/** The base's name in a proof, where PRs are named by their numbers. */
export const BASE = "base";

const FETCHES_AT_ONCE = 6;

/** Brings a commit, and the heads of PRs, into the mirror. */
export async function fetchCommits(repo: RepoMirror, commit: string, pulls: PullHead[] = []): Promise<void> {
  async function fetchOne({ number, head }: { number?: number; head: string }) {
    if (await repo.mirror.has(head)) return;
    if (number) await repo.fetchPullHead(number);
    if (!(await repo.fetchCommit(head))) throw new Error(`GitHub no longer has commit ${head}.`);
  }
  // The heads build on it, so each then has little to fetch.
  await fetchOne({ head: commit });
  // No fetch may outlast its job, after which the mirror can be pruned.
  const limit = pLimit(FETCHES_AT_ONCE);
  for (const result of await Promise.allSettled(pulls.map((pull) => limit(fetchOne, pull))))
    if (result.status === "rejected") throw result.reason;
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
