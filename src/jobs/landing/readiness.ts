import { fetchPull } from "../../github/pulls/pulls.ts";
import { needsAcceptance } from "../../threads/repository/batch.ts";
import { containsPurgedCommit } from "../../threads/wording/base-changes.ts";
import { provedForLanding, STOP_REASONS } from "../../threads/wording/repository/landing.ts";
import { RULE_STOPS } from "../../threads/wording/repository/landing-rules.ts";
import { fetchCommits } from "../batches/combining.ts";
import { writeCheck } from "../batches/together-check.ts";
import { fetchIsAccepted, readTrackedPull } from "../batches/tracked-pulls.ts";
import { NeedsHumanError } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import { fetchCheckWaits } from "./checks.ts";
import type { LandingAttempt, LandingEntry, LandingPull, Wait } from "./landing-attempt.ts";
import { fetchReviewWaits } from "./rules.ts";

/** Stops the landing unless the PR's head is the requested one, or follows from it by Coppice's own clean merges. */
export async function fetchLandingPull(
  { job, repo, landing }: LandingAttempt,
  entry: LandingEntry,
): Promise<LandingPull> {
  const pull = { ...(await readTrackedPull(job, await fetchPull(repo.repository, entry.number))), entry };
  if (pull.state === "merged") return pull;
  if (needsAcceptance(pull)) throw new NeedsHumanError(RULE_STOPS.unaccepted(entry.number));
  // A person's PR may have no verdict to show that.
  if (entry.wasAccepted && !pull.thread && !(await fetchIsAccepted(job, entry)))
    throw new NeedsHumanError(RULE_STOPS.acceptanceEnded(entry.number));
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
  const { job, landing } = attempt;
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
  return [...checks, ...(await fetchReviewWaits(attempt, pull))];
}

/** The same for a PR that is still stacked. Checks that run only on the base have not begun, so those are left out. */
export async function fetchStackedWaits(attempt: LandingAttempt, pull: LandingPull): Promise<Wait[]> {
  return [...(await fetchCheckWaits(attempt, pull)), ...(await fetchReviewWaits(attempt, pull))];
}

/** Whether the PR targets the base, and its thread has no merge or push pending. */
export function isReadyOnBase(
  { landing }: LandingAttempt,
  { number, base, head, thread }: LandingPull,
): boolean {
  const moving =
    thread &&
    (thread.stack.parent !== undefined ||
      thread.publishing.pending !== undefined ||
      thread.queue.some(({ merge }) => merge) ||
      // GitHub may still show the head from before a restack.
      (head !== thread.pushed && thread.stack.cleanMerges?.from.includes(head)));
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
