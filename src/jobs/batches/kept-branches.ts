import { z } from "zod";
import { deleteBranch } from "../../github/branches.ts";
import { postOnce } from "../../github/issues/comments.ts";
import { branchKept } from "../../threads/wording/repository/landing-rules.ts";
import type { RepositoryJob } from "../job.ts";

/** The rule is likely to keep every branch, so only one PR hears of it while the cache remembers. */
export async function sayBranchIsKept(job: RepositoryJob, number: number, branch: string) {
  const { cache } = job.engine;
  const key = `branch-kept:${job.claim.key.repo}`;
  if (await cache.get(key, z.boolean())) return;
  const post = { topic: "branch-kept", text: branchKept(branch), since: 0 };
  await postOnce(await job.repository(), { number }, post);
  await cache.set(key, true);
}

/** Deletes a trial's or an integration branch. If a rule forbids that, it says so on `pull`. */
export async function deleteCombinedBranch(job: RepositoryJob, branch: string, pull?: { number: number }) {
  const isDeleted = await deleteBranch(await job.repository(), branch);
  if (!isDeleted && pull) await sayBranchIsKept(job, pull.number, branch);
}
