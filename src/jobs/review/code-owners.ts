import { precedesPeople } from "../../threads/review/first-review.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import type { IssueJob } from "../job.ts";

const FILES = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

/**
 * GitHub asks code owners as soon as a PR is no draft, so the PR waits for its first review as one. Other PRs do not,
 * since a draft is in no batch, and CI often skips it.
 */
export async function waitsAsDraft(job: IssueJob, mirror: Mirror, base: string): Promise<boolean> {
  if (!precedesPeople(job.issue, job.thread)) return false;
  for (const path of FILES) if (await mirror.read(base, path)) return true;
  return false;
}
