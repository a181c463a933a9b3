import { missingChecks } from "../../github/ci.ts";
import { reviewStateOf } from "../../github/merges.ts";
import { type PullRequest, readPull } from "../../github/pulls.ts";
import type { Landing } from "../../threads/repositories.ts";
import { provedForLanding, STOPS, WAITS } from "../../threads/wording/landing.ts";
import { knownOf, type Known } from "../batches/survey.ts";
import { showStanding } from "../batches/telling.ts";
import { Stuck } from "../job.ts";
import type { Course } from "./course.ts";

export type Part = Landing["pulls"][number];
export type Seen = PullRequest & Pick<Known, "issue" | "thread"> & { part: Part };

/** A PR as it is now. Its head must be the pinned one, or have come from that by Coppice's own clean merges. */
export async function look({ site, landing }: Course, part: Part): Promise<Seen> {
  const pull = await knownOf(site.job, await readPull(site.repository, part.number));
  if (pull.state === "merged") return { ...pull, part };
  // A task that comes after several moves onto the next of them as each merges.
  const moved = pull.issue?.threads.some(
    ({ branch, pull: other }) =>
      branch === pull.base && landing.pulls.some(({ number }) => number === other?.number),
  );
  const redirected = pull.base !== landing.base && pull.base !== part.base && !moved;
  if (pull.state === "closed" || pull.draft || redirected) throw new Stuck(STOPS.closed(part.number));
  const { from = [], to } = pull.thread?.restacked ?? {};
  const ours = from.includes(part.head) && [...from, to].slice(from.indexOf(part.head)).includes(pull.head);
  if (pull.head !== part.head && !ours) throw new Stuck(STOPS.pushed(part.number));
  return { ...pull, part };
}

/** What branch protection still wants of a PR. The set has passed, so `coppice / together` is given here. */
export async function blockersOf(
  { site, landing, rules }: Course,
  { number, head }: Seen,
): Promise<string[]> {
  const text = provedForLanding(landing, landing.proved?.tree ?? "");
  await showStanding(
    site.job,
    number,
    { head, kind: "passes", gist: `landing ${landing.id}`, text, detail: "" },
    rules.config,
  );
  const missing = await missingChecks(site.repository, head, landing.base);
  const { reviewDecision } = await reviewStateOf(site.repository, number);
  return [
    ...(missing.length > 0 ? [WAITS.checks(number, missing)] : []),
    ...(reviewDecision === "REVIEW_REQUIRED" ? [WAITS.review(number)] : []),
    ...(reviewDecision === "CHANGES_REQUESTED" ? [WAITS.changes(number)] : []),
  ];
}

/** Whether the PR is bound for the base, and its thread has nothing on its way. A stacked PR gets there by its restack. */
export function isInPlace({ landing }: Course, { number, base, thread }: Seen): boolean {
  const moving =
    thread &&
    (thread.parent !== undefined || thread.delivery !== undefined || thread.queue.some(({ merge }) => merge));
  if (base === landing.base && (!moving || thread.hold?.state === "settled")) return true;
  if (
    thread?.hold &&
    thread.hold.state !== "settled" &&
    (thread.unfinished?.merge || thread.queue.length > 0 || thread.delivery)
  ) {
    throw new Stuck(STOPS.stuck(number));
  }
  return false;
}
