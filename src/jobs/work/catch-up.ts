import type { Thread, Work } from "../../threads/model/documents.ts";
import type { CaughtUp } from "../../threads/model/inputs.ts";
import { workAt } from "../../threads/model/state.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { ensureNoPurgedCommits, moveOnto } from "./base-changes.ts";
import { hasSameTree, isInHistory, SCRATCH_MESSAGE } from "./commits.ts";
import { joinCommits, mergeAndSettle } from "./settling.ts";
import { restoreCommit, storeWork } from "./stored-work.ts";

/**
 * Updates the thread's work with what people did to its branch and base. Undefined if the thread has something else
 * to do first; it has then been updated.
 */
export async function catchUp(job: IssueJob, repo: RepoMirror, work: Work): Promise<CaughtUp | undefined> {
  const current = await mergePushes(job, repo, work);
  return current && (await ensureNoPurgedCommits(job, repo, current)) ? current : undefined;
}

/**
 * Whether `tip` only adds the base's changes to `known`. GitHub's "Update branch" does that by merge or rebase, and
 * GitHub rebases the PRs of its own stacks when one below them merges. A landing does it to settle conflicts.
 */
async function onlyMergesBase(
  job: IssueJob,
  repo: RepoMirror,
  { branch, commit }: Thread["base"],
  known: string,
  tip: string,
) {
  const { mirror } = repo;
  const baseTip = branch && (await mirror.has(known)) && (await repo.fetchTip(branch));
  const taken = baseTip && (await mirror.mergeBase(baseTip, tip));
  if (!taken || (await mirror.isAncestor(taken, known))) return false;
  // A parent that was squashed or rebased has other commits in the base than in `known`.
  const oldTip = commit && (await isInHistory(mirror, commit, known)) ? commit : undefined;
  const merged = await mergeAndSettle(job, repo, {
    ours: known,
    theirs: taken,
    oldTip,
    message: SCRATCH_MESSAGE,
  });
  return merged.kind === "merged" && hasSameTree(mirror, merged.commit, tip);
}

/** Merges what people pushed to the thread's branch into its work. Undefined if they conflict. */
async function mergePushes(job: IssueJob, repo: RepoMirror, work: Work): Promise<CaughtUp | undefined> {
  const { mirror, author } = repo;
  const { id, branch, pushed, pull, base, merges, hasPersonsWork = false } = job.thread;
  await restoreCommit(job, repo, work.files);
  const known = pushed ?? pull?.head;
  const tip = known && (await repo.fetchTip(branch));
  if (!known || !tip) return { work, hasPersonsWork };
  if (tip === known) return { work, pushed: tip, hasPersonsWork };

  const rewritten = !(await isInHistory(mirror, known, tip));
  if (!rewritten && (await mirror.isAncestor(tip, work.head))) return { work, pushed: tip, hasPersonsWork };
  const isUpdate = await onlyMergesBase(job, repo, base, known, tip);
  // Coppice and GitHub may both have brought in the base, with the same result.
  const isSame = rewritten && (await hasSameTree(mirror, work.files, tip));
  const current = { pushed: tip, hasPersonsWork: hasPersonsWork || !(isUpdate || isSame) };
  if (work.files === known || isSame) return { ...current, work: workAt(tip) };

  const moved =
    rewritten && isUpdate && !merges.unresolved && (await moveOnto(repo, job.thread, work, tip, [known]));
  if (moved) {
    await storeWork(job, repo, moved, base.commit ?? known);
    return { ...current, work: moved };
  }

  // Merging with a branch that was rewritten would bring back what the person took out.
  const message = `Merge what was pushed to ${branch}`;
  const head = rewritten ? { conflicts: [] } : await joinCommits(job, repo, work.head, tip, message);
  const files =
    "commit" in head && work.files !== work.head
      ? await joinCommits(job, repo, work.files, head.commit, message)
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
  const settled = head.settled.length > 0 ? { commit: head.commit, files: head.settled } : undefined;
  return { ...current, work: merged, settled };
}
