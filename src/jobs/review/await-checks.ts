import { duration } from "../../config/schema/units.ts";
import { fetchCiProgress } from "../../github/ci/checks.ts";
import { awaitsChecks } from "../../threads/review/first-review.ts";
import type { IssueJob } from "../job.ts";

/** Looks again this often, since no event says that a check has not come, or that a workflow has ended with no job. */
const LOOK_AGAIN_MS = 5 * 60_000;

/** Whether the CI of the thread's head is still to end. After `together.deadline`, nothing is waited for. */
async function isCiPending(job: IssueJob, head: string, now: number): Promise<boolean> {
  const { base, publishing } = job.thread;
  const { checks, together } = job.issue.config;
  if (now >= (publishing.pushedAt ?? 0) + duration.parse(together.deadline)) return false;
  return (await fetchCiProgress(await job.repository(), head, checks, base.branch)).isPending;
}

/** Lets a PR's first review start once its CI has ended. Call it after any fix for that CI has been queued. */
export async function startReviewAfterCi(job: IssueJob): Promise<void> {
  const { id, pushed } = job.thread;
  if (!pushed || !awaitsChecks(job.thread)) return;
  const now = await job.engine.now();
  if (!(await isCiPending(job, pushed, now))) return reportChecksEnded(job);
  const effect = { type: "ci", thread: id, isDeadline: true } as const;
  await job.engine.addEffect(job.issue.key, { effect, at: now + LOOK_AGAIN_MS });
}

export async function reportChecksEnded(job: IssueJob): Promise<void> {
  const { id, pushed: head } = job.thread;
  if (!head || !awaitsChecks(job.thread)) return;
  await job.dispatch({
    type: "checks-ended",
    thread: id,
    head,
    harnessNames: await job.services.harnessNames(),
  });
}
