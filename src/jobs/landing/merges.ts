import { enqueuePull, mergePull, retargetPull } from "../../github/pulls/merges.ts";
import { fetchReviewState, type MergeMethod } from "../../github/pulls/merge-rules.ts";
import { isSettled } from "../../threads/model/state.ts";
import { explainFinalRefusal } from "../../threads/repository/landing-rules.ts";
import { STOP_REASONS, WAIT_REASONS } from "../../threads/wording/repository/landing.ts";
import { NeedsHumanError } from "../job.ts";
import { requireLandable, requireOnBase, requireWorkflowsPermission } from "./guards.ts";
import type { LandingAttempt, LandingEntry, LandingPull, Wait } from "./landing-attempt.ts";
import {
  fetchLandingPull,
  fetchMergeWaits,
  fetchStackedWaits,
  isReadyOnBase,
  requireNothingPurged,
} from "./readiness.ts";
import { fetchBlockedWaits } from "./rules.ts";

async function fetchUnmergedPulls(attempt: LandingAttempt, entries: LandingEntry[]): Promise<LandingPull[]> {
  const pulls = [];
  for (const entry of entries.filter(({ merged }) => !merged))
    pulls.push(await fetchLandingPull(attempt, entry));
  for (const pull of pulls) await requireLandable(attempt, pull);
  return pulls;
}

/** A thread restacks itself. Any other PR is only retargeted, once its parent is merged. */
async function retargetToBase({ repo, landing }: LandingAttempt, pull: LandingPull) {
  if (pull.base === landing.base || (pull.thread && !isSettled(pull.thread))) return;
  if (!(await retargetPull(repo.repository, pull.number, landing.base)))
    throw new NeedsHumanError(STOP_REASONS.nativeStack(pull.number));
  pull.base = landing.base;
}

/** Merges the PRs in order, and checks after each that the base has the tree that was predicted. */
export async function mergeInOrder(
  attempt: LandingAttempt,
  entries: LandingEntry[],
  method: MergeMethod,
): Promise<void> {
  const { repo, landing } = attempt;
  // Wait for all PRs before the first merge, so that the base is rarely left with only some of them.
  const hasBegun = entries.some(({ merged, mergeCommit }) => merged === true || mergeCommit !== undefined);
  const pulls = hasBegun ? [] : await fetchUnmergedPulls(attempt, entries);
  if (pulls[0]?.state === "open") {
    await attempt.requireTip();
    await requireWorkflowsPermission(attempt, entries);
    const blockers: Wait[] = [];
    for (const pull of pulls.filter(({ state }) => state === "open"))
      blockers.push(
        ...(await (pull.base === landing.base ? fetchMergeWaits : fetchStackedWaits)(attempt, pull)),
      );
    if (blockers.length === 0) blockers.push(...(await fetchBlockedWaits(attempt, pulls)));
    if (blockers.length > 0) return attempt.wait(blockers);
  }

  for (const entry of entries.filter(({ merged }) => !merged)) {
    // The reply to a merge counts, since the PR may read as open for a while.
    const [pull] = entry.mergeCommit ? [] : await fetchUnmergedPulls(attempt, entries);
    if (pull)
      entry.mergeCommit = pull.state === "open" ? await mergeOne(attempt, pull, method) : pull.mergeCommit;
    const { mergeCommit } = entry;
    if (!mergeCommit) return attempt.wait([]);
    await requireOnBase(attempt, entry, mergeCommit);
    const tree = await repo.mirror.tree(mergeCommit);
    entry.merged = true;
    landing.firstTip ??= landing.tip;
    landing.tip = mergeCommit;
    if (tree !== entry.tree)
      throw new NeedsHumanError(STOP_REASONS.differs(entry.number, tree, entry.tree ?? ""));
    await attempt.save();
  }
}

/** Returns the merge's commit. A PR is retargeted before its branch is updated, since only a push starts the base's CI. */
async function mergeOne(attempt: LandingAttempt, pull: LandingPull, method: MergeMethod): Promise<string> {
  const { job, repo, landing } = attempt;
  const { number, issue, thread } = pull;
  await attempt.requireTip();
  await retargetToBase(attempt, pull);
  if (!isReadyOnBase(attempt, pull)) return attempt.wait([]);
  if (pull.behind) {
    if (!issue || !thread || isSettled(thread)) return attempt.wait([WAIT_REASONS.behind(number)]);
    const merge = { automatic: "restack" } as const;
    await job.dispatchTo(issue.key, { type: "base-moved", thread: thread.id, cause: landing.tip, merge });
    return attempt.wait([]);
  }
  const blockers = await fetchMergeWaits(attempt, pull);
  if (blockers.length > 0) return attempt.wait(blockers);

  await requireNothingPurged(attempt, pull);
  const trial = await repo.mirror.merge(landing.tip, pull.head, "Trial", repo.author);
  if (!("commit" in trial) || (await repo.mirror.tree(trial.commit)) !== pull.entry.tree)
    throw new NeedsHumanError(STOP_REASONS.wouldDiffer(number));
  const { mergeSentAt: unanswered } = pull.entry;
  await attempt.saveAsSent(pull.entry);
  const reply = await mergePull(repo.repository, pull, method);
  if ("commit" in reply) return reply.commit;
  const { refusal, lacksWorkflows } = reply;
  // An earlier request, whose reply was lost, may be the reason for the refusal.
  pull.entry.mergeSentAt = unanswered;
  await attempt.save();
  await attempt.requireTip();
  if (lacksWorkflows) throw new NeedsHumanError(STOP_REASONS.workflows(number));
  if (method === "rebase" && !pull.rebaseable) throw new NeedsHumanError(STOP_REASONS.notRebaseable(number));
  const final = explainFinalRefusal(refusal, number, landing.base);
  if (final) throw new NeedsHumanError(final);
  // A refusal means little until GitHub has worked out whether the PR can merge.
  return attempt.wait(pull.undecided ? [] : [WAIT_REASONS.github(number, refusal)]);
}

/** A merge queue decides the order and runs its own checks, so no tree can be predicted. */
export async function sendToMergeQueue(attempt: LandingAttempt, entries: LandingEntry[]): Promise<void> {
  const { repo, landing } = attempt;
  const waits: Wait[] = [];
  const pulls = await fetchUnmergedPulls(attempt, entries);
  // Check the stacked PRs before the first one is queued, so that the base is rarely left with only some of them.
  const stacked = entries.some(({ merged, enqueued }) => merged === true || enqueued)
    ? []
    : pulls.filter(({ base, state }) => base !== landing.base && state === "open");
  for (const pull of stacked) waits.push(...(await fetchStackedWaits(attempt, pull)));
  if (waits.length > 0) return attempt.wait(waits);

  for (const pull of pulls) {
    const { entry, number } = pull;
    if (pull.mergeCommit) await requireOnBase(attempt, entry, pull.mergeCommit);
    entry.merged = pull.mergeCommit !== undefined;
    if (entry.merged || pulls.some(({ branch, state }) => branch === pull.base && state === "open")) continue;
    await retargetToBase(attempt, pull);
    if (!isReadyOnBase(attempt, pull)) continue;
    if ((await fetchReviewState(repo.repository, number)).isInMergeQueue) {
      entry.enqueued = true;
      entry.doubtedAt = undefined;
    } else if (entry.enqueued) {
      // A PR also leaves the queue by being merged, which moves the base first.
      if ((await repo.fetchTip(landing.base)) !== landing.tip) await attempt.allowForLag(entry);
      entry.enqueued = false;
      throw new NeedsHumanError(STOP_REASONS.dequeued(number));
    } else {
      const blockers = await fetchMergeWaits(attempt, pull);
      waits.push(...blockers);
      if (blockers.length > 0) continue;
      await requireNothingPurged(attempt, pull);
      await attempt.save();
      await enqueuePull(repo.repository, pull);
      entry.enqueued = true;
    }
  }
  await attempt.save();
  const queued = entries.filter(({ enqueued, merged }) => enqueued && !merged).map(({ number }) => number);
  if (entries.some(({ merged }) => !merged))
    await attempt.wait([...waits, ...(queued.length > 0 ? [WAIT_REASONS.queue(queued)] : [])]);
  landing.tip = (await repo.fetchTip(landing.base)) ?? landing.tip;
}
