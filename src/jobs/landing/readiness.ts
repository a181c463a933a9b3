import { duration } from "../../config/schema/units.ts";
import { allRequiredOn, missingChecks } from "../../github/ci.ts";
import { reviewStateOf } from "../../github/pulls/merges.ts";
import { type PullRequest, readPull } from "../../github/pulls/pulls.ts";
import type { Landing } from "../../threads/repository/landings.ts";
import { holdsPurged } from "../../threads/wording/base-changes.ts";
import { provedForLanding, STOPS, WAITS } from "../../threads/wording/repository/landing.ts";
import { batchOf } from "../batches/search.ts";
import { knownOf, type Known } from "../batches/tracked-pulls.ts";
import { writeCheck } from "../batches/together-check.ts";
import { Stuck } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import { fetchJudgement } from "./checks.ts";
import type { Course, Wait } from "./landing-attempt.ts";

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
  const { from = [], to } = pull.thread?.stack.cleanMerges ?? {};
  const ours = from.includes(part.head) && [...from, to].slice(from.indexOf(part.head)).includes(pull.head);
  if (pull.head !== part.head && !ours) throw new Stuck(STOPS.pushed(part.number));
  return { ...pull, part };
}

/**
 * What the checks on a PR's head leave to wait for, `withMissing` also the required ones that have not come. One
 * that fails stops the landing, unless GitHub requires it: the landing then waits for it as for any rule of the base.
 */
export async function waitsForChecks(
  { site, landing, rules }: Course,
  { number, head, part }: Seen,
  { withMissing = false } = {},
): Promise<Wait[]> {
  const { repository, job } = site;
  const { base, despite, command, startedAt, tip, firstTip = tip } = landing;
  const judged = await fetchJudgement(repository, { head, asked: part.head, base: firstTip, despite });
  part.excused = judged.excused;
  const required = await allRequiredOn(repository, base);
  const failed = judged.failed.filter((name) => !required.includes(name));
  if (failed.length > 0) throw new Stuck(STOPS.checksFail(number, failed, base, command));

  const running = judged.running.filter(({ name }) => !required.includes(name));
  const names = [...new Set(running.map(({ name }) => name))];
  const since = Math.max(startedAt, ...running.map((check) => check.startedAt));
  const until = since + duration.parse(rules.config.together.deadline);
  if (names.length > 0 && until <= (await job.engine.now()))
    throw new Stuck(STOPS.checksOverdue(number, names, command));

  const missing = withMissing ? await missingChecks(repository, head, required) : [];
  const unsettled = [...missing, ...judged.failed, ...judged.running.map(({ name }) => name)];
  const wanted = required.filter((name) => unsettled.includes(name));
  return [
    ...(wanted.length > 0 ? [WAITS.checks(number, wanted)] : []),
    ...(names.length > 0
      ? [{ topic: `checks of ${head}`, text: WAITS.running(number, names, until), until }]
      : []),
  ];
}

/** Stops the landing if a PR would put back what a forced push took out of the base. */
export async function requireNothingPurged({ site, landing }: Course, { number, head }: Seen): Promise<void> {
  const commit = (await site.tipOf(landing.base)) ?? landing.tip;
  await batchOf(site, commit, [{ number, head }]);
  const [found] = await fetchPurged(site, { branch: landing.base, commit }, [{ number, head }]);
  if (found) throw new Stuck(holdsPurged(number, landing.base, found[1]));
}

/** What its checks and branch protection still want of a PR. The set has passed, so `coppice / together` is given here. */
export async function blockersOf(course: Course, pull: Seen): Promise<Wait[]> {
  const { site, landing } = course;
  const { number, head } = pull;
  const text = provedForLanding(landing, landing.proved?.tree ?? "");
  const check = {
    number,
    head,
    kind: "passes",
    gist: `landing ${landing.id}`,
    text,
    detail: "",
  } as const;
  // The batch may have made it pending meanwhile.
  await writeCheck(site.job, check, { skipCache: true });
  const checks = await waitsForChecks(course, pull, { withMissing: true });
  const { reviewDecision } = await reviewStateOf(site.repository, number);
  return [
    ...checks,
    ...(reviewDecision === "REVIEW_REQUIRED" ? [WAITS.review(number)] : []),
    ...(reviewDecision === "CHANGES_REQUESTED" ? [WAITS.changes(number)] : []),
  ];
}

/** Whether the PR is bound for the base, and its thread has nothing on its way. A stacked PR gets there by its restack. */
export function isInPlace({ landing }: Course, { number, base, thread }: Seen): boolean {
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
    throw new Stuck(STOPS.stuck(number));
  }
  return false;
}
