import { listOpenPulls } from "../../github/pulls/open-pulls.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { Repository } from "../../github/repository.ts";
import type { Settlement } from "../../text/settled.ts";
import { getFamily, isMerged } from "../../threads/model/state.ts";
import { getPrerequisites, getPrerequisitesState } from "../../threads/plans/tasks.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { isInHistory, listChangedPaths, SCRATCH_MESSAGE } from "./commits.ts";
import { mergeAndSettle } from "./settling.ts";
import { restoreCommit } from "./stored-work.ts";

// A PR has one base, but a task may have several prerequisites. It is stacked on one, and merges in the others.

export interface Joined {
  head: string;
  /** The threads whose commits `head` holds, and the base does not. */
  builtOn: string[];
  settled: Settlement[];
  /** The PRs that `head` lacks because of a real conflict, and the first such conflict. */
  leftOut: number[];
  conflict?: { pulls: number[]; files: string[]; state: string };
}

interface StackedStart extends Joined {
  branch: string;
  /** The PR of that branch, and its tip. */
  parent: number;
  tip: string;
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

/** Merges the work of the task's prerequisites into `tip`, but for those that really conflict with the others. */
export async function mergePrerequisites(job: IssueJob, repo: RepoMirror, tip: string): Promise<Joined> {
  const state = getPrerequisitesState(job.issue, job.thread);
  const nearest = await fetchPrerequisiteHeads(job, repo, "nearest");
  const open = (await fetchPrerequisiteHeads(job, repo, "all")).filter((one) => one.open);
  const needed = new Map(
    [...nearest.filter((one) => one.open || one.merged), ...open].map((one) => [one.number, one]),
  );
  const joined: Joined = { head: tip, builtOn: [], settled: [], leftOut: [] };
  for (const { id, head, branch, merged, number } of needed.values()) {
    if (merged && (await containsMerge(repo, number, joined.head))) continue;
    const result = await mergeAndSettle(job, repo, {
      ours: joined.head,
      theirs: head,
      message: `Merge ${branch}`,
    });
    if (result.kind === "merged") {
      joined.head = result.commit;
      joined.settled.push(...result.settled);
      if (!merged) joined.builtOn.push(id);
      continue;
    }
    const files = result.files.map(({ path }) => path).slice(0, 20);
    joined.leftOut.push(number);
    joined.conflict ??= { pulls: await listChanging(repo, [...needed.values()], files), files, state };
  }
  return joined;
}

/** The PRs that change one of the files. All of them, if that does not explain a conflict. */
async function listChanging(repo: RepoMirror, pulls: { number: number; head: string }[], files: string[]) {
  const { mirror } = repo;
  const found = [];
  for (const pull of pulls) {
    const fork = await mirror.mergeBase(pull.head, await repo.fetchTrustedTip());
    const changed = fork ? await listChangedPaths(mirror, fork, pull.head) : [];
    if (changed.some((path) => files.includes(path))) found.push(pull);
  }
  return (found.length > 1 ? found : pulls).map(({ number }) => number).toSorted((one, other) => one - other);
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

/** The markers that are left of those that a task started with. Saving a run refuses only markers that the run added. */
export async function findInheritedMarkers({ thread }: IssueJob, { mirror }: RepoMirror, commit: string) {
  const marked = [];
  for (const path of thread.planTask?.conflicts ?? [])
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
 * An old tip that contains `oldTip`, and the commits of each prerequisite that `theirs` has as a squash or a
 * rebase. It keeps their files from coming back where the task has changed them.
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
      tips.add(pull.head);
    }
  }
  return tips.size > 1 ? mirror.commit(theirs, [...tips], SCRATCH_MESSAGE, author) : [...tips][0];
}
