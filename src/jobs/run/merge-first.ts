import { listOpenPulls } from "../../github/pulls/open-pulls.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { Repository } from "../../github/repository.ts";
import type { Merge, Message } from "../../threads/model/documents.ts";
import type { MergeForAgent } from "../../threads/model/inputs.ts";
import { workAt } from "../../threads/model/state.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { getStack } from "../../threads/repository/stacks.ts";
import * as words from "../../threads/wording/merging.ts";
import { noSuchBase } from "../../threads/wording/notices.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { fetchMobility } from "../batches/repairs.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { commitUnresolved } from "../work/pending-merge.ts";
import { buildMergeBase, fetchNextParent } from "../work/prerequisites.ts";
import { mergeAndSettle } from "../work/settling.ts";
import { restoreCommit, storeWork } from "../work/stored-work.ts";
import { confirmFailure } from "./confirm-failure.ts";
import type { StartingPoint } from "./starting-point.ts";

/**
 * Does the merge that a message asks for, and returns what the agent must finish or fix. Undefined if no agent is
 * needed; the thread has then been updated.
 */
export async function mergeFirst(
  job: IssueJob,
  repo: RepoMirror,
  settings: RepoSettings,
  start: StartingPoint,
  message: Message,
  merge: Merge,
): Promise<{ start: StartingPoint; mergeLeft: MergeForAgent } | undefined> {
  const { mirror, author, repository } = repo;
  const { id, pull, base, branch, stack } = job.thread;
  const { unresolved } = job.thread.merges;
  const isRepair = merge.automatic === "repair";
  // A repair that is declined needs no word: the PR's status has the verdict, and the batch plans again.
  async function decline(reason?: string, isPutOff?: boolean): Promise<undefined> {
    const say = isRepair ? undefined : reason;
    await job.dispatch({ type: "merge-declined", thread: id, message: message.id, say, isPutOff });
  }
  if (!unresolved && start.work.files !== start.work.head) return decline(words.HALF_DONE);

  const target = await fetchMergeTarget(job, repository, merge, start);
  if ("refusal" in target) return decline(merge.automatic ? undefined : target.refusal);
  const other = target.parent ?? target.branch;
  const fetchMoves = async () =>
    pull
      ? fetchMobility(repository, { number: pull.number, head: start.pushed ?? pull.head }, settings.config)
      : "freely";
  if (isRepair || merge.automatic === "follow") {
    if (pull && isLanding(await job.readRepository(), pull.number)) return decline(undefined, !isRepair);
    const moves = await fetchMoves();
    if (moves === "never" || (!isRepair && moves !== "freely")) return decline();
  }
  const theirs = await repo.fetchTip(target.branch);
  if (!theirs) return decline(noSuchBase(target.branch, job.issue.config));

  // An abandoned merge starts again from its first commit, plus what people have pushed since.
  const again =
    unresolved && start.pushed
      ? await mirror.merge(unresolved.ours, start.pushed, `Merge what was pushed to ${branch}`, author)
      : undefined;
  const ours = again && "commit" in again ? again.commit : start.work.head;
  const sameParent = stack.parent !== undefined && target.parent === stack.parent ? base.commit : undefined;
  // Another prerequisite's branch may not contain the merged parent.
  const landed = target.parent === undefined || merge.pull !== undefined ? merge.oldTip : undefined;
  // Git finds what the thread shares with it. If the parent has merged the base, that may be more than one commit.
  const oldTip = unresolved?.oldTip ?? landed ?? sameParent;
  if (oldTip && oldTip !== sameParent) await restoreCommit(job, repo, oldTip);
  const updated = await mergeAndSettle(job, repo, {
    ours,
    theirs,
    oldTip: await buildMergeBase(job, repo, ours, theirs, oldTip),
    choices: merge.choices,
    message: words.mergeSubject(target.branch, branch),
  });
  const conflicts = updated.kind === "conflicts" ? updated.files : [];
  if (conflicts.length > 0 && merge.choices) return decline(words.stillConflicts(conflicts));
  if (conflicts.length > 0 && merge.automatic && !isRepair && (await fetchMoves()) === "never") {
    const reason = words.leftUnmerged(target.branch);
    await job.dispatch({ type: "needs-human", thread: id, state: "needs-you", reason, skipsMerge: true });
    return undefined;
  }
  let log = message.supportingText;
  if (isRepair && updated.kind === "merged") {
    const isAsPlanned = theirs === (merge.seenAt ?? theirs) && ours === job.thread.pushed;
    const onto = { branch: target.branch, commit: theirs };
    if (log && !isAsPlanned) log = await confirmFailure(job, repo, settings, updated.commit, onto);
    if (!log) return decline();
  }

  const { settled } = updated;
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
    const say = words.cleanlyMerged(other, work.head !== ours || target.branch !== base.branch, settled);
    await job.dispatch({
      type: "merged-in",
      thread: id,
      message: message.id,
      ...next,
      parent: target.parent,
      from: ours,
      settled: settled.length > 0 ? { commit: work.head, files: settled } : start.settled,
      say,
    });
    return undefined;
  }

  const fork = await mirror.mergeBase(ours, theirs);
  const files = conflicts.map(({ path }) => path).slice(0, 100);
  // A conflict shows both sides, and not what either changed. A base may have changed much, so only these files are shown.
  const paths = merge.pull === undefined ? files : undefined;
  const diff = fork && paths?.length !== 0 ? await mirror.diff(fork, theirs, paths) : undefined;
  const facts = { conflicts, settled, log, diff };
  const from = (oldTip && (await mirror.mergeBase(ours, oldTip))) ?? fork;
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
  if (pull && onto.branch !== start.base.branch && (await fetchPull(repository, pull.number)).nativeStack)
    return { refusal: words.inNativeStack(pull.number) };
  const isCircular = getStack(pulls, onto).some(
    ({ number }) => number === (pull?.number ?? job.issue.key.number),
  );
  return isCircular
    ? { refusal: words.notStackable(merge.pull, "circle") }
    : { branch: onto.branch, parent: onto.number };
}
