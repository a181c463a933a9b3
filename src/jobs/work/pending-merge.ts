import { findRemovedLines } from "../../merge/update/removed-lines.ts";
import { update } from "../../merge/update/update.ts";
import type { Thread, Work } from "../../threads/model/documents.ts";
import { mergeSubject } from "../../threads/wording/merging.ts";
import type { Mirror, PendingMerge } from "../../worktrees/contract.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { hasSameTree, isInHistory, SCRATCH_MESSAGE } from "./commits.ts";
import { buildMergeBase } from "./prerequisites.ts";
import { mergeAndSettle } from "./settling.ts";
import { restoreCommit, storeWork } from "./stored-work.ts";

// A conflicting merge is a real git merge in the agent's worktree, so the agent can commit, abort or reset it.

const MAX_FILES_NAMED = 20;

type UnresolvedMerge = NonNullable<Thread["merges"]["unresolved"]>;

export const getMergeSubject = ({ base, branch }: Thread) => mergeSubject(base.branch, branch);

async function buildRequest(job: IssueJob, repo: RepoMirror, ours: string, theirs: string) {
  const { unresolved } = job.thread.merges;
  const stored = unresolved?.theirs === theirs ? unresolved.oldTip : undefined;
  if (stored) await restoreCommit(job, repo, stored);
  const oldTip = await buildMergeBase(job, repo, ours, theirs, stored);
  return { ours, theirs, oldTip, message: SCRATCH_MESSAGE };
}

/** Work that has the files of the commit `source`, and is in the middle of merging `theirs`. */
export async function commitUnresolved(
  { mirror, author }: RepoMirror,
  head: string,
  theirs: string,
  source: string,
) {
  return { head, files: await mirror.commit(source, [head, theirs], "Unresolved conflicts", author) };
}

/** The unfinished merge in `work`, so that a new worktree can show it. */
export async function findPendingMerge(
  job: IssueJob,
  repo: RepoMirror,
  { head, files }: Work,
): Promise<PendingMerge | undefined> {
  if (head === files) return undefined;
  const [, theirs] = (await repo.mirror.plumbing.history(head, [files])).get(files) ?? [];
  if (!theirs) return undefined;
  const { mirror, author } = repo;
  const request = await buildRequest(job, repo, head, theirs);
  // A merge that the agent began is git's own, in which nothing was settled.
  const isOurs = theirs === job.thread.merges.unresolved?.theirs;
  const updated = await (isOurs
    ? mergeAndSettle(job, repo, request)
    : update({ mirror, author, ...request }));
  const message = isOurs ? getMergeSubject(job.thread) : `Merge ${theirs}`;
  return updated.kind === "merged"
    ? { theirs, message, merged: updated.commit, versions: [] }
    : { theirs, message, merged: updated.marked, versions: updated.versions };
}

/**
 * Finds the merged files when the history lacks the other side. `git reset` and `git stash` forget a merge but keep
 * its files, while `git merge --abort` keeps neither. The result is `marked` if conflicts remain.
 */
async function recoverMergedFiles(
  job: IssueJob,
  repo: RepoMirror,
  files: string,
  { ours, theirs }: UnresolvedMerge,
) {
  const { mirror, author } = repo;
  const request = await buildRequest(job, repo, files, theirs);
  // Nothing is settled yet: if the files hold both sides already, that would add the other side's lines twice.
  const plain = await update({ mirror, author, ...request });
  if (plain.kind === "merged") return { resolved: plain.commit };
  const kept = await update({ mirror, author, ...request, choices: [{ side: "ours" }] });
  const hasCleanParts = kept.kind === "merged" && (await hasSameTree(mirror, kept.commit, files));
  const changed = new Set((await mirror.changes(ours, files)).map(({ path }) => path));
  const original = await update({ mirror, author, ...(await buildRequest(job, repo, ours, theirs)) });
  const mergedIn = original.kind === "conflicts" ? await mirror.changes(ours, original.marked) : [];
  if (hasCleanParts && mergedIn.some(({ path }) => changed.has(path))) return { resolved: files };
  const again = await mergeAndSettle(job, repo, request);
  return again.kind === "merged" ? { resolved: again.commit } : { marked: again.marked };
}

/** The work for the next run. If the agent has aborted the thread's merge, it is started again. */
export async function ensureMergeBegun(job: IssueJob, repo: RepoMirror, work: Work): Promise<Work> {
  const { unresolved } = job.thread.merges;
  if (!unresolved) return work;
  await restoreCommit(job, repo, unresolved.theirs);
  if (await repo.mirror.isAncestor(unresolved.theirs, work.files)) return work;
  const found = await recoverMergedFiles(job, repo, work.files, unresolved);
  const restarted = await commitUnresolved(
    repo,
    work.head,
    unresolved.theirs,
    found.resolved ?? found.marked,
  );
  await storeWork(job, repo, restarted, job.thread.base.commit ?? unresolved.theirs);
  return restarted;
}

/** Makes sure that a finished run's head contains the other side. Undefined if the agent has abandoned the merge. */
export async function concludeMerge(
  job: IssueJob,
  repo: RepoMirror,
  head: string,
  message: string,
): Promise<string | undefined> {
  const { mirror, author } = repo;
  const { unresolved } = job.thread.merges;
  if (!unresolved || (await mirror.isAncestor(unresolved.theirs, head))) return head;
  const { resolved } = await recoverMergedFiles(job, repo, head, unresolved);
  return resolved && mirror.commit(resolved, [head, unresolved.theirs], message, author);
}

/** The lines that the thread merged in during repairs, and then removed. */
export async function findRemovedByRepairs(mirror: Mirror, { merges }: Thread, base: string, head: string) {
  const removed: NonNullable<Thread["merges"]["removedLines"]> = [];
  for (const { other, ...merged } of merges.repairs ?? []) {
    if (!(await isInHistory(mirror, merged.theirs, head)) || !(await mirror.has(merged.from))) continue;
    const files = await findRemovedLines(mirror, merged, { base, head });
    removed.push(...files.map((file) => ({ other, ...file })));
  }
  return removed.length > 0 ? removed.slice(0, MAX_FILES_NAMED) : undefined;
}
