import { listOpenPulls } from "../github/open-pulls.ts";
import { readPull } from "../github/pulls.ts";
import { update } from "../merge/update.ts";
import { straysIn } from "../threads/plans/ownership.ts";
import { prerequisitesOf } from "../threads/plans/tasks.ts";
import { isMerged } from "../threads/state.ts";
import type { Site } from "./site.ts";

// A PR has one base, but a task may come after several. It is stacked on one, and holds the commits of the others.

export interface Joined {
  branch: string;
  /** The PR of that branch, and its tip. */
  parent: number;
  tip: string;
  head: string;
  /** Files in `head` that hold conflict markers. */
  conflicts: string[];
}

async function headsOf(site: Site, which: "all" | "nearest") {
  const { issue, thread } = site.job;
  const heads = [];
  for (const other of prerequisitesOf(issue, thread, which)) {
    const { pull } = other;
    if (!pull || pull.state === "closed") continue;
    const head = isMerged(other) ? pull.head : (other.pushed ?? pull.head);
    await site.restore({ head, files: head });
    heads.push({ head, number: pull.number, branch: other.branch, merged: isMerged(other) });
  }
  return heads;
}

/** Where a task starts whose prerequisites have not all landed. Nothing when the base has all that it needs. */
export async function joinPrerequisites(site: Site): Promise<Joined | undefined> {
  const { mirror, author, job } = site;
  if (!job.thread.part?.after.length) return undefined;
  await job.refresh();
  const heads = await headsOf(site, "nearest");
  const first =
    heads.find(({ merged }) => !merged) ?? (await headsOf(site, "all")).findLast(({ merged }) => !merged);
  if (!first) return undefined;
  const joined: Joined = {
    branch: first.branch,
    parent: first.number,
    tip: first.head,
    head: first.head,
    conflicts: [],
  };
  for (const { head: theirs, branch } of heads) {
    const message = `Merge ${branch}`;
    const updated = await update({ mirror, author, ours: joined.head, theirs, message });
    if (updated.kind === "conflicts") joined.conflicts.push(...updated.files.map(({ path }) => path));
    joined.head =
      updated.kind === "merged"
        ? updated.commit
        : await mirror.commit(updated.marked, [joined.head, theirs], message, author);
  }
  return joined;
}

/** The open PR that a task moves onto when its parent has merged, so that it cannot land that PR's commits early. */
export async function nextParent({
  job,
  repository,
}: Site): Promise<{ branch: string; parent: number } | undefined> {
  const before = prerequisitesOf(job.issue, job.thread, "all");
  if (before.length < 2) return undefined;
  const open = await listOpenPulls(repository);
  const next = [...prerequisitesOf(job.issue, job.thread, "nearest"), ...before]
    .map(({ pull }) => open.find(({ number }) => number === pull?.number))
    .find((pull) => pull?.branch);
  return next?.branch ? { branch: next.branch, parent: next.number } : undefined;
}

/**
 * A commit that descends from `oldTip`, and from what `ours` has of each prerequisite that `theirs` has by a squash or
 * a rebase. As a merge base, it keeps their files from coming back where the task has changed them.
 */
export async function withLanded(site: Site, ours: string, theirs: string, oldTip: string | undefined) {
  const { mirror, author, repository, job } = site;
  const before = prerequisitesOf(job.issue, job.thread, "all");
  const tips = new Set(oldTip ? [oldTip] : []);
  for (const { pull } of before.length < 2 ? [] : before) {
    const { mergeCommit, head } = pull ? await readPull(repository, pull.number) : {};
    if (
      !mergeCommit ||
      !head ||
      !(await mirror.has(mergeCommit)) ||
      !(await mirror.isAncestor(mergeCommit, theirs))
    )
      continue;
    await site.restore({ head, files: head });
    const tip = await mirror.mergeBase(ours, head);
    if (tip) tips.add(tip);
  }
  return tips.size > 1 ? mirror.commit(theirs, [...tips], "Stand-in", author) : [...tips][0];
}

/** The files that the agent has changed outside its task's paths. Its prerequisites' changes and people's are not its own. */
export async function straysOf(site: Site, commit: string, base: string): Promise<string[]> {
  const { mirror, author, job } = site;
  const { thread, issue } = job;
  if (!thread.part?.owns.length) return [];
  const pathsOf = async (from: string, to: string) =>
    (await mirror.changes(from, to)).flatMap(({ path, from: old }) => (old ? [path, old] : [path]));
  let strays = straysIn(issue, thread, await pathsOf(base, commit));
  if (strays.length === 0) return [];

  let inherited = base;
  for (const { head, merged } of await headsOf(site, "all")) {
    const theirs = merged && thread.parent === undefined ? undefined : await mirror.mergeBase(commit, head);
    const joined = theirs
      ? await update({ mirror, author, ours: inherited, theirs, message: "Stand-in" })
      : undefined;
    if (joined?.kind === "merged") inherited = joined.commit;
    else if (joined && theirs) {
      // Whoever resolves a conflict between two prerequisites has to change that file.
      strays = strays.filter((path) => !joined.files.some((file) => file.path === path));
      inherited = await mirror.commit(joined.marked, [inherited, theirs], "Stand-in", author);
    }
  }
  const own = new Set(await pathsOf(inherited, commit));
  if (thread.shared) {
    const parents = await mirror.plumbing.history(inherited, [commit]);
    for (const { sha, author: by } of await mirror.log(inherited, commit)) {
      const [parent, second] = parents.get(sha) ?? [];
      if (by.email !== author.email && parent && !second)
        for (const path of await pathsOf(parent, sha)) own.delete(path);
    }
  }
  return strays.filter((path) => own.has(path));
}
