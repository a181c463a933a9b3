import { fetchReviewState, type MergeMethod } from "../../github/pulls/merge-rules.ts";
import { listCommits } from "../../github/pulls/pulls.ts";
import { fetchThreadStates, listCountedReviews } from "../../github/pulls/reviews.ts";
import { isSettled } from "../../threads/model/state.ts";
import { listReviewWaits } from "../../threads/repository/landing-rules.ts";
import { RULE_STOPS, RULE_WAITS } from "../../threads/wording/repository/landing-rules.ts";
import { readTrackedPull } from "../batches/tracked-pulls.ts";
import { NeedsHumanError } from "../job.ts";
import type { LandingAttempt, LandingPull } from "./landing-attempt.ts";

/** Stops the landing if the base's rules allow no method, or not the one that the config names. */
export async function chooseMethod(attempt: LandingAttempt): Promise<MergeMethod> {
  const { base } = attempt.landing;
  const { methods, queue } = await attempt.fetchPolicy();
  const method = attempt.settings.config.land.method ?? methods[0] ?? "merge";
  if (queue || methods.includes(method)) return method;
  throw new NeedsHumanError(
    methods.length > 0 ? RULE_STOPS.method(method, base, methods) : RULE_STOPS.noMethod(base),
  );
}

/** Stops the landing, before its checks run, for a rule that no wait can meet. */
export async function requireRulesCanBeMet(attempt: LandingAttempt): Promise<void> {
  const { job, repo, landing } = attempt;
  const { base, pulls, asOne } = landing;
  const { queue, restricted, signatures, strict } = await attempt.fetchPolicy();
  if (restricted && !queue) throw new NeedsHumanError(RULE_STOPS.restricted(base));
  if (signatures && asOne) throw new NeedsHumanError(RULE_STOPS.unsignedIntegration(base));

  const unsigned = [];
  for (const { number } of signatures ? pulls : [])
    if ((await listCommits(repo.repository, number)).some(({ isUnsigned }) => isUnsigned))
      unsigned.push(number);
  if (unsigned.length > 0) throw new NeedsHumanError(RULE_STOPS.unsigned(unsigned, base));

  const behind = [];
  for (const { number } of strict && !queue && !asOne ? pulls.slice(1) : []) {
    const { thread } = await readTrackedPull(job, { number });
    if (!thread || isSettled(thread)) behind.push(number);
  }
  if (behind.length > 0) throw new NeedsHumanError(RULE_STOPS.wouldFallBehind(behind, base));
}

/** What the rules of the landing's base still ask of a PR's reviews, also if it is stacked and GitHub does not ask yet. */
export async function fetchReviewWaits(attempt: LandingAttempt, pull: LandingPull): Promise<string[]> {
  const { repository } = attempt.repo;
  const { number, head, base, entry } = pull;
  const rules = await attempt.fetchPolicy();
  const decision =
    base === attempt.landing.base ? (await fetchReviewState(repository, number)).reviewDecision : null;
  const needsReviews = decision ? decision !== "APPROVED" : rules.approvals !== undefined;
  const reviews = needsReviews ? await listCountedReviews(repository, number) : [];
  const threads = rules.conversations ? await fetchThreadStates(repository, number) : [];
  const unresolved = threads.filter(({ isResolved }) => !isResolved).length;
  return listReviewWaits(rules, {
    number,
    head,
    isUpdated: head !== entry.head,
    decision,
    reviews,
    unresolved,
  });
}

/**
 * Finds the later PRs of a set that are blocked by what an App cannot read, such as a deployment. GitHub calls a PR
 * blocked even for those who may bypass the rule. So if the first PR is blocked too, its merge is left to tell.
 */
export async function fetchBlockedWaits(attempt: LandingAttempt, pulls: LandingPull[]): Promise<string[]> {
  const onBase = pulls.filter(({ base, state }) => base === attempt.landing.base && state === "open");
  if (onBase.length < 2) return [];
  const blocked = [];
  for (const { number } of onBase) {
    const { mergeStateStatus } = await fetchReviewState(attempt.repo.repository, number);
    if (mergeStateStatus !== "BLOCKED") continue;
    if (number === onBase[0]?.number) return [];
    blocked.push(number);
  }
  const { deployments } = await attempt.fetchPolicy();
  return blocked.map((number) => RULE_WAITS.blocked(number, deployments));
}
