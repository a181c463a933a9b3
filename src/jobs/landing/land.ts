import type { JobResult } from "../../engine/queue/claim.ts";
import { requiresOurChecks } from "../../github/ci/checks.ts";
import { MERGE_LAG_MS } from "../../github/pulls/merges.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { listWritersReviews } from "../../github/pulls/reviews.ts";
import { combine } from "../../merge/combine.ts";
import { getLandingPulls, type Landing } from "../../threads/repository/landings.ts";
import { finished, STOP_REASONS, stopped } from "../../threads/wording/repository/landing.ts";
import { RULE_WAITS } from "../../threads/wording/repository/landing-rules.ts";
import { fetchBatch, fetchCommits } from "../batches/combining.ts";
import { NotRunError, WaitingError } from "../batches/trials.ts";
import { explainFailure, repositoryEffect } from "../effect.ts";
import { NeedsHumanError, redirectIfTagsMissing, type RepositoryJob, type WorkerContext } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { requireLandable } from "./guards.ts";
import { dropIntegration, openIntegration, settleMembers } from "./integration.ts";
import { LandingAttempt, type Wait } from "./landing-attempt.ts";
import { mergeInOrder, sendToMergeQueue } from "./merges.ts";
import { fetchLandingPull } from "./readiness.ts";
import { chooseMethod, requireRulesCanBeMet } from "./rules.ts";
import { fetchCheckWaits } from "./checks.ts";

/** Advances the landing on a base as far as it can go now. Safe to repeat from any point. */
async function land(
  job: RepositoryJob,
  worker: WorkerContext,
  { base }: { base: string },
): Promise<JobResult> {
  const landing = structuredClone(job.document?.landings.find((one) => one.base === base));
  if (!landing) return;
  try {
    if (landing.stoppedBy) throw new NeedsHumanError(STOP_REASONS.asked(landing.stoppedBy));
    if (landing.startedAt <= (await job.engine.restoredAt()))
      throw new NeedsHumanError(STOP_REASONS.restored);
    const repo = await openJobMirror(job, worker);
    const settings = await repo.fetchSettings();
    const redirect = redirectIfTagsMissing(worker, settings.config["runs-on"]);
    if (redirect) return redirect;
    const attempt = new LandingAttempt(job, repo, settings, landing);
    await attempt.save();
    const say = await advance(attempt);
    await dropIntegration(job, landing);
    return await job.dispatch({ type: "landing-ended", id: landing.id, say, unmerged: [] });
  } catch (error) {
    if (error instanceof WaitingError) return { wait: error.wait };
    if (!(error instanceof NeedsHumanError || error instanceof NotRunError)) throw error;
    return endEarly(job, landing, error.message);
  }
}

/** Asks GitHub what was merged, since a reply may have been lost or the data restored from a backup. */
async function endEarly(job: RepositoryJob, landing: Landing, why: string): Promise<JobResult> {
  const repository = await job.repository();
  const { integration } = landing;
  const now = await job.engine.now();
  const unmerged = [];
  for (const entry of getLandingPulls(landing).filter(({ merged }) => !merged)) {
    const { state, head, base } = await fetchPull(repository, entry.number);
    const isMerged = state === "merged" || entry.mergeCommit !== undefined;
    const isOpen = state === "open" && !isMerged;
    if (isOpen && now < Math.max(entry.mergeSentAt ?? 0, entry.doubtedAt ?? 0) + MERGE_LAG_MS)
      return { wait: 1000 };
    entry.mergeSentAt = undefined;
    entry.merged = isMerged && base === landing.base;
    if (isMerged && !entry.merged) entry.mergedInto = base;
    if (isOpen && landing.proved) unmerged.push({ number: entry.number, head });
  }
  if (integration?.merged) await settleMembers(job, landing, integration.number);
  await dropIntegration(job, landing);
  const say = stopped(landing, why);
  return job.dispatch({
    type: "landing-ended",
    id: landing.id,
    say,
    unmerged: integration?.merged ? [] : unmerged,
  });
}

async function advance(attempt: LandingAttempt): Promise<string> {
  const { job, repo, landing } = attempt;
  const { queue } = await attempt.fetchPolicy();
  if (!landing.proved) await requireRulesCanBeMet(attempt);
  const method = await chooseMethod(attempt);
  if (queue && (await requiresOurChecks(repo.repository, landing.base)))
    throw new NeedsHumanError(STOP_REASONS.queueWantsOurChecks);
  const { tree } = landing.proved ?? (await verifySet(attempt));

  let entries = landing.pulls;
  if (landing.asOne) {
    const integration = await openIntegration(attempt, tree, async () => (await combineSet(attempt)).commit);
    const open =
      !integration.mergeCommit && (await fetchPull(repo.repository, integration.number)).state === "open";
    if (open && !queue) await attempt.requireTip();
    if (open) await requireMembersReady(attempt);
    entries = [integration];
  }
  await (queue ? sendToMergeQueue(attempt, entries) : mergeInOrder(attempt, entries, method));
  if (landing.integration) await settleMembers(job, landing, landing.integration.number);
  await fetchCommits(repo, landing.tip);
  return finished(landing, await attempt.verify(landing.tip));
}

/** An integration PR must not bypass the checks and reviews of the PRs in it. */
async function requireMembersReady(attempt: LandingAttempt) {
  const waits: Wait[] = [];
  for (const entry of attempt.landing.pulls) {
    waits.push(...(await fetchCheckWaits(attempt, await fetchLandingPull(attempt, entry))));
    const requests = await listWritersReviews(attempt.repo.repository, entry.number, "CHANGES_REQUESTED");
    if (requests.length > 0) waits.push(RULE_WAITS.changes(entry.number));
  }
  if (waits.length > 0) await attempt.wait(waits);
}

async function combineSet({ job, repo, landing }: LandingAttempt) {
  const combined = await combine(await fetchBatch(job, repo, landing.tip, landing.pulls));
  if (combined.kind === "conflict")
    throw new NeedsHumanError(STOP_REASONS.conflict(Number(combined.name), combined.files));
  return combined;
}

/** Verifies exactly this set of PRs. A subset of a passing batch may still fail. */
async function verifySet(attempt: LandingAttempt): Promise<NonNullable<Landing["proved"]>> {
  const { landing, settings } = attempt;
  for (const entry of landing.pulls) {
    const pull = await fetchLandingPull(attempt, entry);
    await requireLandable(attempt, pull);
    const pushes = landing.asOne || settings.commands.verify === "ci";
    if (pull.branch === undefined && pushes && !settings.config.together.outsiders)
      throw new NeedsHumanError(STOP_REASONS.outsider(entry.number));
  }
  const { commit, tree, steps } = await combineSet(attempt);
  const { passed, log, weakened, leftToCi, accepted } = await attempt.verify(commit);
  if (weakened) throw new NeedsHumanError(STOP_REASONS.weakened(log));
  if (!passed) throw new NeedsHumanError(STOP_REASONS.fails(log));
  const { pulls } = landing;
  landing.pulls = steps.flatMap((step) =>
    pulls
      .filter(({ number }) => String(number) === step.name)
      .map((entry) => ({ ...entry, tree: step.tree, wasAccepted: accepted?.includes(entry.head) })),
  );
  landing.proved = { commit, tree, leftToCi };
  await attempt.save();
  return landing.proved;
}

export const landEffect = repositoryEffect<"land">({
  key: ({ base }) => encodeURIComponent(base),
  queue: "landings",
  priority: "normal",
  tries: 12,
  withoutAccess: "wait",
  run: land,
  // GitHub cannot be asked, so this reports only what is stored.
  async giveUp(job, error, { base }) {
    const landing = job.document?.landings.find((one) => one.base === base);
    if (!landing) return;
    const unmerged = landing.proved ? landing.pulls.filter(({ merged }) => !merged) : [];
    const say = stopped(landing, explainFailure(error, "go on"));
    await job.dispatch({ type: "landing-ended", id: landing.id, say, unmerged });
  },
});
