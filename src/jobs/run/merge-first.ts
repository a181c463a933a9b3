import { isApprovedOrQueued } from "../../github/pulls/merge-rules.ts";
import { listOpenPulls } from "../../github/pulls/open-pulls.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { Repository } from "../../github/repository.ts";
import { update } from "../../merge/update/update.ts";
import type { Merge, Message } from "../../threads/model/documents.ts";
import type { MergeForAgent } from "../../threads/model/inputs.ts";
import { workAt } from "../../threads/model/state.ts";
import { getStack } from "../../threads/repository/stacks.ts";
import * as words from "../../threads/wording/merging.ts";
import { noSuchBase } from "../../threads/wording/notices.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { commitUnresolved } from "../work/pending-merge.ts";
import { buildMergeBase, fetchNextParent } from "../work/prerequisites.ts";
import { restoreCommit, storeWork } from "../work/stored-work.ts";
import type { StartingPoint } from "./starting-point.ts";

/**
 * Does the merge that a message asks for, and returns what the agent must finish or fix. Undefined if no agent is
 * needed; the thread has then been updated.
 */
export async function mergeFirst(
  job: IssueJob,
  repo: RepoMirror,
  start: StartingPoint,
  message: Message,
  merge: Merge,
): Promise<{ start: StartingPoint; mergeLeft: MergeForAgent } | undefined> {
  const { mirror, author, repository } = repo;
  const { id, pull, base, branch, stack } = job.thread;
  const { unresolved } = job.thread.merges;
  async function decline(say: string | undefined): Promise<undefined> {
    await job.dispatch({ type: "merge-declined", thread: id, message: message.id, say });
  }
  if (!unresolved && start.work.files !== start.work.head) return decline(words.HALF_DONE);

  const target = await fetchMergeTarget(job, repository, merge, start);
  if ("refusal" in target) return decline(merge.automatic ? undefined : target.refusal);
  const other = target.parent ?? target.branch;
  const isApproved = async () => pull !== undefined && isApprovedOrQueued(repository, pull.number);
  const isUnrequested = merge.automatic === "repair" || merge.automatic === "follow";
  if (isUnrequested && (await isApproved())) {
    return decline(merge.automatic === "repair" ? words.leftUnmerged(other) : undefined);
  }
  const theirs = await repo.fetchTip(target.branch);
  if (!theirs) return decline(noSuchBase(target.branch, job.issue.config));

  // An abandoned merge starts again from its first commit, plus what people have pushed since.
  const again =
    unresolved && start.pushed
      ? await mirror.merge(unresolved.ours, start.pushed, `Merge what was pushed to ${branch}`, author)
      : undefined;
  const ours = again && "commit" in again ? again.commit : start.work.head;
  if (merge.oldTip) await restoreCommit(job, repo, merge.oldTip);
  const sameParent = stack.parent !== undefined && target.parent === stack.parent ? base.commit : undefined;
  // Another prerequisite's branch may not contain the merged parent.
  const landed = target.parent === undefined || merge.pull !== undefined ? merge.oldTip : undefined;
  const oldTip = unresolved?.oldTip ?? (landed ? await mirror.mergeBase(ours, landed) : sameParent);
  const updated = await update({
    mirror,
    author,
    ours,
    theirs,
    oldTip: await buildMergeBase(job, repo, ours, theirs, oldTip),
    choices: merge.choices,
    message: words.mergeSubject(target.branch, branch),
  });
  const conflicts = updated.kind === "conflicts" ? updated.files : [];
  if (conflicts.length > 0 && merge.choices) return decline(words.stillConflicts(conflicts));
  if (conflicts.length > 0 && merge.automatic && (await isApproved())) {
    const reason = words.leftUnmerged(target.branch);
    await job.dispatch({ type: "needs-human", thread: id, state: "needs-you", reason, skipsMerge: true });
    return undefined;
  }

  let work =
    updated.kind === "merged"
      ? workAt(updated.commit)
      : await commitUnresolved(repo, ours, theirs, updated.marked);
  // A retarget starts no CI. If there is nothing to push after it, an empty commit does.
  if (work.files === start.pushed && target.branch !== base.branch && (await filtersByBranch(mirror, ours)))
    work = workAt(await mirror.commit(ours, [ours], words.runCiSubject(target.branch), author));
  const next = { ...start, work, base: { branch: target.branch, commit: theirs } };
  await storeWork(job, repo, work, theirs);
  if (conflicts.length === 0 && !message.supportingText && !message.text) {
    const say = words.cleanlyMerged(other, work.head !== ours || target.branch !== base.branch);
    await job.dispatch({
      type: "merged-in",
      thread: id,
      message: message.id,
      ...next,
      parent: target.parent,
      from: ours,
      say,
    });
    return undefined;
  }

  const fork = await mirror.mergeBase(ours, theirs);
  const diff = fork && merge.pull !== undefined ? await mirror.diff(fork, theirs) : undefined;
  const facts = { conflicts, log: message.supportingText, diff };
  const from = oldTip ?? fork;
  const files = conflicts.map(({ path }) => path).slice(0, 100);
  return {
    start: next,
    mergeLeft: {
      parent: target.parent,
      unresolved: files.length > 0 ? { ours, theirs, oldTip, files } : undefined,
      repair: from ? { other, from, theirs } : undefined,
      supportingText: words.describeMerge(other, facts),
      problem: words.problemWith(other, files.length > 0),
    },
  };
}

/** Whether some workflow may run for one base and not for another. */
async function filtersByBranch(mirror: Mirror, commit: string): Promise<boolean> {
  for (const path of await mirror.list(commit, [".github/workflows/"]))
    if (/\bbranches(-ignore)?\W*:/.test((await mirror.read(commit, path)) ?? "")) return true;
  return false;
}

async function fetchMergeTarget(
  job: IssueJob,
  repository: Repository,
  merge: Merge,
  start: StartingPoint,
): Promise<{ branch: string; parent?: number } | { refusal: string }> {
  const { pull, stack } = job.thread;
  if (merge.pull === undefined) {
    if (!merge.branch) return { branch: start.base.branch, parent: stack.parent };
    return (merge.oldTip && (await fetchNextParent(job, repository))) || { branch: merge.branch };
  }
  const pulls = await listOpenPulls(repository);
  const onto = pulls.find(({ number }) => number === merge.pull);
  if (!onto) return { refusal: words.notStackable(merge.pull, "missing") };
  if (onto.branch === undefined) return { refusal: words.notStackable(merge.pull, "outside") };
  if (pull && onto.branch !== start.base.branch && (await fetchPull(repository, pull.number)).inNativeStack)
    return { refusal: words.inNativeStack(pull.number) };
  const isCircular = getStack(pulls, onto).some(
    ({ number }) => number === (pull?.number ?? job.issue.key.number),
  );
  return isCircular
    ? { refusal: words.notStackable(merge.pull, "circle") }
    : { branch: onto.branch, parent: onto.number };
}
