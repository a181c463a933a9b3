import { listOpenPulls } from "../../github/pulls/open-pulls.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { Repository } from "../../github/repository.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { getFamily, isMerged } from "../../threads/model/state.ts";
import { getPrerequisites } from "../../threads/plans/tasks.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { isInHistory, mergeWithMarkers, SCRATCH_MESSAGE } from "./commits.ts";
import { restoreCommit } from "./stored-work.ts";

// A PR has one base, but a task may have several prerequisites. It is stacked on one, and merges in the others.

export interface StackedStart {
  branch: string;
  /** The PR of that branch, and its tip. */
  parent: number;
  tip: string;
  head: string;
  /** The threads whose commits `head` holds, and the base does not. */
  builtOn: string[];
  /** Files in `head` that hold conflict markers. */
  conflicts: string[];
}

export async function fetchPrerequisiteHeads(job: IssueJob, repo: RepoMirror, which: "all" | "nearest") {
  const { issue, thread } = job;
  const heads = [];
  for (const other of getPrerequisites(issue, thread, which)) {
    const { id, pull, branch } = other;
    // A prerequisite that was closed after the task began is still in its history.
    if (!pull || (pull.state === "closed" && !thread.work)) continue;
    const merged = isMerged(other);
    const head = merged ? pull.head : (other.pushed ?? pull.head);
    await restoreCommit(job, repo, head);
    heads.push({ id, head, number: pull.number, branch, merged, open: pull.state === "open" });
  }
  return heads;
}

/** Whether `commit` contains the PR's merge commit. After a squash or a rebase it would not contain the PR's own commits. */
async function containsMerge({ mirror, repository }: RepoMirror, pull: number, commit: string) {
  const { mergeCommit, state } = await fetchPull(repository, pull);
  return state === "merged" && !!mergeCommit && isInHistory(mirror, mergeCommit, commit);
}

/** Merges the work of all the task's prerequisites into `tip`. */
export async function mergePrerequisites(
  job: IssueJob,
  repo: RepoMirror,
  tip: string,
): Promise<Pick<StackedStart, "head" | "builtOn" | "conflicts">> {
  const nearest = await fetchPrerequisiteHeads(job, repo, "nearest");
  const open = (await fetchPrerequisiteHeads(job, repo, "all")).filter((one) => one.open);
  const conflicts = new Set<string>();
  let head = tip;
  const needed = [...nearest.filter((one) => one.open || one.merged), ...open];
  for (const { head: theirs, branch, merged, number } of needed) {
    if (merged && (await containsMerge(repo, number, head))) continue;
    const result = await mergeWithMarkers(repo, head, theirs, `Merge ${branch}`);
    for (const path of result.conflicts) conflicts.add(path);
    head = result.commit;
  }
  return { head, builtOn: open.map(({ id }) => id), conflicts: [...conflicts].slice(0, 100) };
}

/** The start of a task with unmerged prerequisites. Undefined if the base contains them all. */
export async function stackOnPrerequisites(
  job: IssueJob,
  repo: RepoMirror,
): Promise<StackedStart | undefined> {
  if (!job.thread.planTask?.after.length) return undefined;
  await job.refresh();
  const first =
    (await fetchPrerequisiteHeads(job, repo, "nearest")).find(({ open }) => open) ??
    (await fetchPrerequisiteHeads(job, repo, "all")).findLast(({ open }) => open);
  if (!first) return undefined;
  const { branch, number: parent, head: tip } = first;
  return { branch, parent, tip, ...(await mergePrerequisites(job, repo, tip)) };
}

/** Conflict markers from merging the prerequisites. Saving a run refuses only markers that the run added. */
export async function findConflictMarkers(
  mirror: Mirror,
  { planTask }: Thread,
  commit: string,
): Promise<string[]> {
  const marked = [];
  for (const path of planTask?.conflicts ?? [])
    if (/^(<{7} ours|>{7} theirs)\r?$/m.test((await mirror.read(commit, path)) ?? "")) marked.push(path);
  return marked;
}

/** The open PR to stack a task on when its parent has merged, so that the task cannot land that PR's commits early. */
export async function fetchNextParent({ issue, thread }: IssueJob, repository: Repository) {
  const before = getPrerequisites(issue, thread, "all");
  if (before.length < 2) return undefined;
  const open = await listOpenPulls(repository);
  const next = [...getPrerequisites(issue, thread, "nearest"), ...before]
    .map(({ pull }) => open.find(({ number }) => number === pull?.number))
    .find((pull) => pull?.branch);
  return next?.branch ? { branch: next.branch, parent: next.number } : undefined;
}

/**
 * A merge base that contains `oldTip`, and the commits in `ours` of each prerequisite that `theirs` has as a squash
 * or a rebase. It keeps their files from coming back where the task has changed them.
 */
export async function buildMergeBase(
  job: IssueJob,
  repo: RepoMirror,
  ours: string,
  theirs: string,
  oldTip: string | undefined,
) {
  const { mirror, author } = repo;
  const { issue, thread } = job;
  const tips = new Set(oldTip ? [oldTip] : []);
  for (const landed of getPrerequisites(issue, thread, "all")) {
    if (!landed.pull || !(await containsMerge(repo, landed.pull.number, theirs))) continue;
    if (await containsMerge(repo, landed.pull.number, ours)) continue;
    // The same goes for commits of an alternative that was not picked.
    for (const { id, pull } of getFamily(issue, landed)) {
      if (!pull || (id !== landed.id && !thread.planTask?.builtOn?.includes(id))) continue;
      await restoreCommit(job, repo, pull.head);
      const tip = await mirror.mergeBase(ours, pull.head);
      if (tip) tips.add(tip);
    }
  }
  return tips.size > 1 ? mirror.commit(theirs, [...tips], SCRATCH_MESSAGE, author) : [...tips][0];
}
