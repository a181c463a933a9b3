import { closeIssue } from "../../github/issues/issues.ts";
import { deleteMergedBranch, fetchBranchTip } from "../../github/branches.ts";
import { closePull, fetchPull, listCommits } from "../../github/pulls/pulls.ts";
import type { Repository } from "../../github/repository.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import { activeRun, isMerged, isSecondary } from "../../threads/model/state.ts";
import { getTaskThreads, hasLanded } from "../../threads/plans/tasks.ts";
import { mergedIntoParent } from "../../threads/wording/merging.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";

/** The thread, and those whose PRs were merged into its branch. */
function listMergedInto({ threads }: Issue, thread: Thread): Set<Thread> {
  const all = new Set([thread]);
  for (const { branch } of all)
    for (const other of threads) if (isMerged(other) && other.pull?.base === branch) all.add(other);
  return all;
}

/** Whether it was merged into the branch of a PR that has ended without it, so that it never reaches the base. */
async function isMergedIntoDeadEnd(
  repository: Repository,
  { threads }: Issue,
  thread: Thread,
): Promise<boolean> {
  if (thread.stack.parent === undefined) return false;
  const { state, branch, head } = await fetchPull(repository, thread.stack.parent);
  if (state === "open" || !branch || branch !== (thread.pull?.base ?? thread.base.branch)) return false;
  if (threads.some(({ pull }) => pull?.number === thread.stack.parent && pull?.state === "closed"))
    return true;
  // An ended PR keeps its last head, so a different tip means that commits came after it ended.
  return ((await fetchBranchTip(repository, branch)) ?? head) !== head;
}

/** Drops the stored commits of an ended PR. GitHub keeps them, even once the branch is gone. */
async function dropPublished({ archive, thread }: IssueJob, repository: Repository, pull: number) {
  // An active run would store them again. This job runs again when it ends.
  if (activeRun(thread)) return;

  const { stored } = await archive.bundles();
  if (stored.size === 0) return;
  const commits = (await listCommits(repository, pull)).map(({ sha }) => sha);
  await archive.dropCommits(commits.filter((commit) => stored.has(commit)));
}

/** Cleans up on GitHub and in Redis after a thread has settled. Each worker removes its own worktree. */
async function settle(job: IssueJob) {
  const { issue, thread } = job;
  const { hold, pull, work, runs, planTask } = thread;
  if (hold?.state !== "settled" || !pull) return;
  const repository = await job.repository();
  if (hold.why === "not-picked" && pull.state === "open") return closePull(repository, pull.number);
  if (hold.why !== "merged")
    return pull.state === "open" ? undefined : dropPublished(job, repository, pull.number);

  // GitHub closes the issue only for a merge into the default branch. An issue that has newer work stays open.
  const hasLaterThread = issue.threads.some(
    (other, index) =>
      other.family !== thread.family &&
      !isSecondary(other) &&
      (!other.planTask || other.planTask.plan !== planTask?.plan) &&
      index > issue.threads.indexOf(thread),
  );
  const parent =
    thread.stack.parent === undefined ? undefined : await fetchPull(repository, thread.stack.parent);
  const base = pull.base ?? thread.base.branch ?? (await repository.defaultBranch());
  // Before a plan's issue closes, every task is checked, since their own jobs may run later.
  const isPlanDone = planTask && hasLanded(issue, planTask.plan);
  for (const one of isPlanDone ? getTaskThreads(issue, planTask.plan) : [thread]) {
    if (!(await isMergedIntoDeadEnd(repository, issue, one))) continue;
    await job.dispatch({ type: "merged-into-dead-end", thread: one.id });
    if (one.id === thread.id) return;
  }
  if (parent?.state === "open" && parent.branch === base) {
    const said = {
      type: "notice-requested",
      replyTo: { number: issue.key.number },
      body: mergedIntoParent(pull.number, parent.number),
    } as const;
    if (!issue.isPull && !planTask && !thread.init)
      await job.dispatchTo(issue.key, said, `into-parent-${thread.id}`);
  } else if (!issue.isPull && !thread.init) {
    for (const { planTask: landed } of listMergedInto(issue, thread))
      if (landed?.issue) await closeIssue(repository, landed.issue);
    if (issue.observed.open && !hasLaterThread && (!planTask || hasLanded(job.issue, planTask.plan)))
      await closeIssue(repository, issue.key.number);
  }
  if (!(await deleteMergedBranch(repository, thread.branch, pull.head))) {
    await job.dispatchToRepository({
      type: "branch-merged",
      branch: { pull: pull.number, branch: thread.branch, head: pull.head, base },
    });
  }
  const allMerged = !activeRun(thread) && work?.files === thread.pushed;
  if (allMerged) await job.archive.dropWork(runs.map(({ number }) => number));
  else await dropPublished(job, repository, pull.number);
}

export const settleEffect = issueEffect<"settle">({
  key: ({ thread }) => thread,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  run: settle,
  giveUp: "silently",
});
