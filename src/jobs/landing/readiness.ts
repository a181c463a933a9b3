import { duration } from "../../config/schema/units.ts";
import { fetchRequiredChecks } from "../../github/ci.ts";
import { fetchReviewState } from "../../github/pulls/merges.ts";
import { fetchPull, type PullRequest } from "../../github/pulls/pulls.ts";
import type { TrackedPull } from "../../threads/repository/batch.ts";
import type { Landing } from "../../threads/repository/landings.ts";
import { containsPurgedCommit } from "../../threads/wording/base-changes.ts";
import { provedForLanding, STOP_REASONS, WAIT_REASONS } from "../../threads/wording/repository/landing.ts";
import { fetchCommits } from "../batches/search.ts";
import { writeCheck } from "../batches/together-check.ts";
import { readTrackedPull } from "../batches/tracked-pulls.ts";
import { NeedsHumanError } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import { fetchCheckSummary } from "./checks.ts";
import type { LandingAttempt, Wait } from "./landing-attempt.ts";

export type LandingEntry = Landing["pulls"][number];
export type LandingPull = PullRequest & Pick<TrackedPull, "issue" | "thread"> & { entry: LandingEntry };

/** Stops the landing unless the PR's head is the requested one, or follows from it by Coppice's own clean merges. */
export async function fetchLandingPull(
  { job, repo, landing }: LandingAttempt,
  entry: LandingEntry,
): Promise<LandingPull> {
  const pull = { ...(await readTrackedPull(job, await fetchPull(repo.repository, entry.number))), entry };
  if (pull.state === "merged") return pull;
  // A task with several prerequisites is retargeted to the next one as each merges.
  const moved = pull.issue?.threads.some(
    ({ branch, pull: other }) =>
      branch === pull.base && landing.pulls.some(({ number }) => number === other?.number),
  );
  const redirected = pull.base !== landing.base && pull.base !== entry.base && !moved;
  if (pull.state === "closed" || pull.draft || redirected)
    throw new NeedsHumanError(STOP_REASONS.closed(entry.number));
  const { from = [], to } = pull.thread?.stack.cleanMerges ?? {};
  const ours = from.includes(entry.head) && [...from, to].slice(from.indexOf(entry.head)).includes(pull.head);
  if (pull.head !== entry.head && !ours) throw new NeedsHumanError(STOP_REASONS.pushed(entry.number));
  return pull;
}

/**
 * The checks to wait for on a PR's head. `withMissing` adds required checks that have not reported. A failed check
 * stops the landing, unless GitHub requires it: then the landing waits for it to pass.
 */
export async function fetchCheckWaits(
  { job, repo, landing, settings }: LandingAttempt,
  { number, head, entry }: LandingPull,
  { withMissing = false } = {},
): Promise<Wait[]> {
  const { repository } = repo;
  const { base, despite, command, startedAt, tip, firstTip = tip } = landing;
  const judged = await fetchCheckSummary(repository, { head, asked: entry.head, base: firstTip, despite });
  entry.excused = judged.excused;
  const required = await fetchRequiredChecks(repository, base);
  const failed = judged.failed.filter((name) => !required.includes(name));
  if (failed.length > 0) throw new NeedsHumanError(STOP_REASONS.checksFail(number, failed, base, command));

  const running = judged.running.filter(({ name }) => !required.includes(name));
  const names = [...new Set(running.map(({ name }) => name))];
  const since = Math.max(startedAt, ...running.map((check) => check.startedAt));
  const until = since + duration.parse(settings.config.together.deadline);
  if (names.length > 0 && until <= (await job.engine.now()))
    throw new NeedsHumanError(STOP_REASONS.checksOverdue(number, names, command));

  const missing = withMissing ? required.filter((name) => !judged.passed.includes(name)) : [];
  const notPassed = [...missing, ...judged.failed, ...judged.running.map(({ name }) => name)];
  const wanted = required.filter((name) => notPassed.includes(name));
  return [
    ...(wanted.length > 0 ? [WAIT_REASONS.checks(number, wanted)] : []),
    ...(names.length > 0
      ? [{ topic: `checks of ${head}`, text: WAIT_REASONS.running(number, names, until), until }]
      : []),
  ];
}

/** Stops the landing if a PR would put back what a forced push took out of the base. */
export async function requireNothingPurged(
  { repo, landing }: LandingAttempt,
  { number, head }: LandingPull,
): Promise<void> {
  const commit = (await repo.fetchTip(landing.base)) ?? landing.tip;
  await fetchCommits(repo, commit, [{ number, head }]);
  const [found] = await fetchPurged(repo, { branch: landing.base, commit }, [{ number, head }]);
  if (found) throw new NeedsHumanError(containsPurgedCommit(number, landing.base, found[1]));
}

/** What a PR's checks and reviews still need. The set has passed, so this also sets `coppice / together`. */
export async function fetchMergeWaits(attempt: LandingAttempt, pull: LandingPull): Promise<Wait[]> {
  const { job, repo, landing } = attempt;
  const { number, head } = pull;
  const text = provedForLanding(landing, landing.proved?.tree ?? "");
  const check = {
    number,
    head,
    kind: "passes",
    fingerprint: `landing ${landing.id}`,
    text,
    detail: "",
  } as const;
  // The batch may have made it pending meanwhile.
  await writeCheck(job, check, { skipCache: true });
  const checks = await fetchCheckWaits(attempt, pull, { withMissing: true });
  const { reviewDecision } = await fetchReviewState(repo.repository, number);
  return [
    ...checks,
    ...(reviewDecision === "REVIEW_REQUIRED" ? [WAIT_REASONS.review(number)] : []),
    ...(reviewDecision === "CHANGES_REQUESTED" ? [WAIT_REASONS.changes(number)] : []),
  ];
}

/** Whether the PR targets the base, and its thread has no merge or push pending. */
export function isReadyOnBase({ landing }: LandingAttempt, { number, base, thread }: LandingPull): boolean {
  const moving =
    thread &&
    (thread.stack.parent !== undefined ||
      thread.publishing.pending !== undefined ||
      thread.queue.some(({ merge }) => merge));
  if (base === landing.base && (!moving || thread.hold?.state === "settled")) return true;
  if (
    thread?.hold &&
    thread.hold.state !== "settled" &&
    (thread.unfinished?.merge || thread.queue.length > 0 || thread.publishing.pending)
  ) {
    throw new NeedsHumanError(STOP_REASONS.threadHeld(number));
  }
  return false;
}
