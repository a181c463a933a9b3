import type { Thread } from "../../threads/model/documents.ts";
import type { CaughtUp, EventOf } from "../../threads/model/inputs.ts";
import { changesNoCode, workAt } from "../../threads/model/state.ts";
import { isUnstartedRootTask } from "../../threads/plans/tasks.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { alreadySettled } from "../../threads/wording/merging.ts";
import { FRESH_BUT_SHARED, noSuchBase } from "../../threads/wording/notices.ts";
import { cannotStartAfresh, leftOutOfStart } from "../../threads/wording/plans.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { catchUp } from "../work/catch-up.ts";
import { type Joined, mergePrerequisites, stackOnPrerequisites } from "../work/prerequisites.ts";
import { restoreCommit, storeWork } from "../work/stored-work.ts";

export interface StartingPoint extends CaughtUp {
  base: Required<Thread["base"]>;
  /** The latest commit of the base, where the work may hold more of it than `base.commit`. */
  baseTip?: string;
  stacked?: EventOf<"run-started">["stacked"];
}

/** The thread's base, or the one that it would get, with the branch's current tip. */
export async function fetchBase(
  job: IssueJob,
  repo: RepoMirror,
  settings: RepoSettings,
): Promise<StartingPoint["base"] & { tip: string }> {
  const { base, work, init } = job.thread;
  // A config counts only on the default branch.
  const branch = base.branch ?? (init ? undefined : settings.config.base) ?? settings.defaultBranch;
  const tip = (await repo.fetchBaseTip(branch)) ?? base.commit;
  if (!tip) throw new NeedsHumanError(noSuchBase(branch, settings.config));
  if (work) await restoreCommit(job, repo, work.files);
  const commit = base.commit ?? (work && (await repo.mirror.mergeBase(tip, work.head))) ?? tip;
  await restoreCommit(job, repo, commit);
  return { branch, commit, tip };
}

/** The commit and files that the next run starts with. Undefined if the thread has something else to do first. */
export async function fetchStartingPoint(
  job: IssueJob,
  repo: RepoMirror,
  settings: RepoSettings,
  fresh: boolean,
): Promise<StartingPoint | undefined> {
  // Check the prerequisites before fetching the base, so that the base contains those that have merged.
  const stacked = job.thread.work ? undefined : await stackOnPrerequisites(job, repo);
  if (stacked?.conflict && !job.thread.planTask?.startsEarly) {
    await job.dispatch({ type: "prerequisites-conflict", thread: job.thread.id, ...stacked.conflict });
    return undefined;
  }
  if (stacked) {
    const { head, tip, branch } = stacked;
    const work = workAt(head);
    await storeWork(job, repo, work, tip);
    return { work, hasPersonsWork: false, base: { branch, commit: tip }, stacked: toStacked(stacked) };
  }
  const latest =
    !job.thread.work && job.thread.planTask?.after.length ? await repo.fetchSettings() : settings;
  const { tip, ...base } = await fetchBase(job, repo, latest);
  const { thread, issue } = job;
  const { work } = thread;
  const on = (commit: string) => ({ work: workAt(commit), hasPersonsWork: false, base: { ...base, commit } });
  const onBase = on(tip);
  if (changesNoCode(thread)) return onBase;
  if (issue.plan?.commit && isUnstartedRootTask(issue.plan.id, thread)) {
    await restoreCommit(job, repo, issue.plan.commit);
    return on(issue.plan.commit);
  }
  if (!work) return onBase;
  const current = await catchUp(job, repo, work);
  if (!current || !fresh) return current && { ...current, base, baseTip: tip };
  async function refuse(say: string): Promise<undefined> {
    await job.dispatch({ type: "merge-declined", thread: thread.id, message: thread.queue[0]?.id ?? 0, say });
  }
  // A person's push was not known when the command came, so the command is refused here.
  if (current.hasPersonsWork) return refuse(FRESH_BUT_SHARED);
  // Without the other prerequisites' files, its PR would delete them once they have landed.
  const { parent } = thread.stack;
  const joined = thread.planTask &&
    parent !== undefined && { parent, ...(await mergePrerequisites(job, repo, tip)) };
  if (joined && joined.conflict) return refuse(cannotStartAfresh(joined.conflict));
  const start = joined ? joined.head : tip;

  // Pushes are fast-forward only, so starting over is one more commit.
  const { mirror, author } = repo;
  const { pushed } = current;
  const head = pushed
    ? await mirror.commit(
        start,
        (await mirror.isAncestor(start, pushed)) ? [pushed] : [pushed, start],
        `Restore the files of ${base.branch}, to start afresh`,
        author,
      )
    : start;
  if (head !== tip) await storeWork(job, repo, workAt(head), tip);
  return { ...onBase, work: workAt(head), pushed, stacked: joined ? toStacked(joined) : undefined };
}

function toStacked({
  parent,
  builtOn,
  settled,
  leftOut,
}: Joined & { parent: number }): StartingPoint["stacked"] {
  const notes = paragraphs(alreadySettled(settled), leftOut.length > 0 && leftOutOfStart(leftOut));
  return { parent, builtOn, supportingText: notes || undefined };
}
