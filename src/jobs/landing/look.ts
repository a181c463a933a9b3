import { fetchReviewState } from "../../github/pulls/merge-rules.ts";
import { fetchPull, listCommits } from "../../github/pulls/pulls.ts";
import { fetchThreadStates, listCountedReviews } from "../../github/pulls/reviews.ts";
import { getEntry, hasEnded } from "../../threads/repository/landings.ts";
import type { Entry, Queue } from "../../threads/repository/queue/documents.ts";
import { judgeEnqueued } from "../../threads/repository/queue/judge-merge.ts";
import { judgePull } from "../../threads/repository/queue/judge-pull.ts";
import { judgeReadiness } from "../../threads/repository/queue/judge-readiness.ts";
import { fetchIsAccepted, readTrackedPull } from "../batches/tracked-pulls.ts";
import { isInHistory } from "../work/commits.ts";
import type { LandingBase } from "./base.ts";
import { fetchCheckFacts } from "./checks.ts";

/** Sorts the PRs that an entry needs, and that the queue will not merge, by whether they have reached the base anyway. */
async function fetchAbsent(base: LandingBase, queue: Queue, { needs }: Entry) {
  const { repository, mirror } = base.repo;
  const found = { absent: new Array<number>(), alreadyLanded: new Array<number>() };
  for (const number of needs) {
    const needed = getEntry(queue, number);
    if (needed && !hasEnded(needed)) continue;
    // One that was merged into another branch would come along, though nobody has asked for it.
    const { mergeCommit } = await fetchPull(repository, number);
    const hasLanded = mergeCommit && (await isInHistory(mirror, mergeCommit, await base.fetchTip()));
    (hasLanded ? found.alreadyLanded : found.absent).push(number);
  }
  return found;
}

/** Reads all that decides whether a PR may merge. Returns its entry's new values, and the names of its checks. */
export async function lookAt(
  base: LandingBase,
  queue: Queue,
  entry: Entry,
): Promise<{ found: Partial<Entry>; checkNames?: string[] }> {
  const { job, repo, settings } = base;
  const { repository } = repo;
  const { number } = entry;
  const now = await job.engine.now();
  const pull = await readTrackedPull(job, await fetchPull(repository, number));
  const state = judgePull(queue, entry, pull, { now, restoredAt: await job.engine.restoredAt() });
  if (state) return { found: { state, lookedAt: now } };

  const rules = await base.fetchRules(number);
  const { reviewDecision, mergeStateStatus, isInMergeQueue } = await fetchReviewState(repository, number);
  if (isInMergeQueue || entry.state.is === "enqueued") {
    const facts = { isInQueue: isInMergeQueue, tip: await base.fetchTip(), now };
    return { found: { state: judgeEnqueued(entry, facts), lookedAt: now } };
  }
  const checks = await fetchCheckFacts(base, queue, entry, { head: pull.head, now });
  const needsReviews =
    !entry.command || entry.asOne || reviewDecision !== null || rules.approvals !== undefined;
  const reviews = needsReviews || rules.voidsApprovals ? await listCountedReviews(repository, number) : [];
  // A review that has come in between would seem not to count.
  const decision =
    reviewDecision === "REVIEW_REQUIRED"
      ? (await fetchReviewState(repository, number)).reviewDecision
      : reviewDecision;
  const threads = rules.conversations ? await fetchThreadStates(repository, number) : [];
  const commits = rules.signatures ? await listCommits(repository, number) : [];
  const found = judgeReadiness(queue, entry, {
    now,
    config: settings.config,
    rules,
    pull,
    checks,
    shown: { decision, isBlocked: mergeStateStatus === "BLOCKED" },
    reviews,
    unresolved: threads.filter(({ isResolved }) => !isResolved).length,
    isUnsigned: commits.some(({ isUnsigned }) => isUnsigned),
    // The PR may have no verdict of its own to show that.
    hasLostAcceptance: entry.wasAccepted === true && !(await fetchIsAccepted(job, pull)),
    ...(await fetchAbsent(base, queue, entry)),
  });
  return { found: { ...found, lookedAt: now }, checkNames: checks.compared.map(({ name }) => name) };
}
