import { closeIssue } from "../github/issues.ts";
import { closePull, deleteMergedBranch } from "../github/pulls.ts";
import { activeRun } from "../threads/state.ts";
import type { Job } from "./job.ts";

/** Cleans up on GitHub after a thread that was merged, or whose alternative was picked. Each worker removes its own worktree. */
export async function settle(job: Job): Promise<void> {
  const { issue, thread, engine } = job;
  const { hold, pull, work, runs } = thread;
  if (hold?.state !== "settled" || !pull) return;
  const repository = await job.repository();
  if (hold.why === "not-picked") return closePull(repository, pull.number);
  if (hold.why !== "merged") return;

  // GitHub closes the issue itself only for a merge into the default branch. One reopened since stays open.
  const followed = issue.threads.some(
    ({ family }, index) => family !== thread.family && index > issue.threads.indexOf(thread),
  );
  if (!issue.isPull && !followed) await closeIssue(repository, issue.key.number);
  await deleteMergedBranch(repository, thread.branch, pull.head);
  const allMerged = !activeRun(thread) && work?.files === thread.pushed;
  if (allMerged) await engine.archive(issue.key, thread.id).dropWork(runs.map(({ number }) => number));
}
