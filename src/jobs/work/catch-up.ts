import type { Thread, Work } from "../../threads/model/documents.ts";
import type { CaughtUp } from "../../threads/model/inputs.ts";
import { workAt } from "../../threads/model/state.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { ensureNoPurgedCommits } from "./base-changes.ts";
import { hasSameTree, isInHistory, SCRATCH_MESSAGE } from "./commits.ts";
import { restoreCommit, storeWork } from "./stored-work.ts";

/**
 * Updates the thread's work with what people did to its branch and base. Undefined if the thread has something else
 * to do first; it has then been updated.
 */
export async function catchUp(job: IssueJob, repo: RepoMirror, work: Work): Promise<CaughtUp | undefined> {
  const current = await mergePushes(job, repo, work);
  return current && (await ensureNoPurgedCommits(job, repo, current)) ? current : undefined;
}

/** Whether `tip` only adds the base's changes to `known`, as GitHub's "Update branch" does by merge or rebase. */
async function onlyMergesBase(repo: RepoMirror, { branch }: Thread["base"], known: string, tip: string) {
  const { mirror, author } = repo;
  const baseTip = branch && (await mirror.has(known)) && (await repo.fetchTip(branch));
  const taken = baseTip && (await mirror.mergeBase(baseTip, tip));
  if (!taken || (await mirror.isAncestor(taken, known))) return false;
  const merged = await mirror.merge(known, taken, SCRATCH_MESSAGE, author);
  return "commit" in merged && hasSameTree(mirror, merged.commit, tip);
}

/** Merges what people pushed to the thread's branch into its work. Undefined if they conflict. */
async function mergePushes(job: IssueJob, repo: RepoMirror, work: Work): Promise<CaughtUp | undefined> {
  const { mirror, author } = repo;
  const { id, branch, pushed, pull, base, hasPersonsWork = false } = job.thread;
  await restoreCommit(job, repo, work.files);
  const known = pushed ?? pull?.head;
  const tip = known && (await repo.fetchTip(branch));
  if (!known || !tip) return { work, hasPersonsWork };
  if (tip === known) return { work, pushed: tip, hasPersonsWork };

  const rewritten = !(await isInHistory(mirror, known, tip));
  if (!rewritten && (await mirror.isAncestor(tip, work.head))) return { work, pushed: tip, hasPersonsWork };
  const nowHasPersonsWork = hasPersonsWork || !(await onlyMergesBase(repo, base, known, tip));
  if (work.files === known) return { work: workAt(tip), pushed: tip, hasPersonsWork: nowHasPersonsWork };

  // Merging with a branch that was rewritten would bring back what the person took out.
  const message = `Merge what was pushed to ${branch}`;
  const head = rewritten ? { conflicts: [] } : await mirror.merge(work.head, tip, message, author);
  const files =
    "commit" in head && work.files !== work.head
      ? await mirror.merge(work.files, head.commit, message, author)
      : head;
  if ("conflicts" in head || "conflicts" in files) {
    const conflicts = "conflicts" in files ? files.conflicts : [];
    await job.dispatch({ type: "diverged", thread: id, ours: work, theirs: tip, conflicts });
    return undefined;
  }
  const merged = {
    head: head.commit,
    files:
      files === head
        ? head.commit
        : await mirror.commit(files.commit, [head.commit], "Uncommitted files", author),
  };
  await storeWork(job, repo, merged, base.commit ?? known);
  return { work: merged, pushed: tip, hasPersonsWork: nowHasPersonsWork };
}
