import type { JobResult } from "../../engine/queue/claim.ts";
import { fetchRequiredChecks } from "../../github/ci/checks.ts";
import { fetchBranchesPushedAfter } from "../../github/pushes.ts";
import type { Repository } from "../../github/repository.ts";
import { compare } from "../../merge/compare.ts";
import { includesHead } from "../../threads/model/batch-status.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { getNextAction } from "../../threads/model/state.ts";
import {
  getBatchStatus,
  groupIntoBatches,
  hasBatchVerdict,
  needsAcceptance,
  toMembers,
  type TrackedPull,
} from "../../threads/repository/batch.ts";
import { isSameCheck } from "../../threads/repository/head-checks.ts";
import { MAX_WAIT_MS, wasStopped } from "../../threads/repository/landings.ts";
import { getStack } from "../../threads/repository/stacks.ts";
import { containsPurgedCommit } from "../../threads/wording/base-changes.ts";
import { noSuchBase } from "../../threads/wording/notices.ts";
import { containsClosedPull } from "../../threads/wording/plans.ts";
import * as words from "../../threads/wording/repository/landing.ts";
import { CHECK_STOPS } from "../../threads/wording/repository/landing-checks.ts";
import { fetchBatch, fetchCommits } from "../batches/combining.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { fetchVerifyMethod } from "../batches/trials.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { fetchCheckSummary } from "./checks.ts";
import {
  fetchLandableStack,
  findClosedPrerequisite,
  getPrerequisitePulls,
  withPrerequisites,
} from "./selection.ts";

type Request = EffectOf<"landing-request">;
type Base = { branch: string; commit: string };

/** `/land all` waits this long for verdicts that are still to come, and then lands what has passed. */
const VERDICT_WAIT_MS = 30 * 60_000;
const { REFUSALS } = words;

const getLandingId = ({ issue }: IssueJob, { id }: Request) => `${issue.key.number}-${id}`;

/** Chooses the PRs of a `/land`, pins their heads, and starts the landing. It refuses by throwing `NeedsHumanError`. */
async function requestLanding(job: IssueJob, worker: WorkerContext, request: Request): Promise<JobResult> {
  const { what, by, replyTo, at, writtenAt, despite } = request;
  const { engine, issue } = job;
  const id = getLandingId(job, request);
  const document = await job.readRepository();
  if (document?.landings.some((landing) => landing.id === id)) return;
  const now = await engine.now();
  // A comment may be handled long after it was written, even after a restore. GitHub's times are in whole seconds.
  if (Math.min(at, (writtenAt ?? at) + 999) <= (await engine.restoredAt()))
    throw new NeedsHumanError(REFUSALS.restored);
  if (now - at > MAX_WAIT_MS) throw new NeedsHumanError(REFUSALS.tooOld);

  const repo = await openJobMirror(job, worker);
  const settings = await repo.fetchSettings();
  const { config } = settings;
  const open = await fetchTrackedPulls(job);
  const { top, stack, base } = await fetchLandableStack(
    repo.repository,
    open,
    request.pull?.number,
    settings,
  );
  if (request.pull && !top) throw new NeedsHumanError(REFUSALS.notOpen(request.pull.number));

  // The rule that starts the landing checks these two again.
  if (wasStopped(document, base, request)) throw new NeedsHumanError(REFUSALS.stopped);
  if (document?.landings.some((landing) => landing.base === base))
    throw new NeedsHumanError(words.busy(base));
  const method = await fetchVerifyMethod(repo.repository, settings, base);
  if (method.kind === "none") throw new NeedsHumanError(REFUSALS.unprovable(method.why));

  const unseen = await fetchBranchesPushedAfter(repo.repository, writtenAt);
  const isSeen = ({ branch }: TrackedPull) => !unseen.has(branch);
  let stacks = [withPrerequisites(open, stack)];
  if (what === "all") {
    const members = groupIntoBatches(open, config).get(base) ?? [];
    // PRs that are opened or pushed to during the wait for verdicts were not asked for.
    const pinned = document?.pinned.find((one) => one.id === id);
    const heads = pinned?.heads ?? members.filter(isSeen).map(({ number, head }) => ({ number, head }));
    const undecided = members.some((member) => includesHead(heads, member) && !hasBatchVerdict(member));
    if (pinned?.base !== base)
      await job.dispatchToRepository({ type: "landing-pinned", pinned: { id, base, at, heads } });
    if (undecided && now - at < VERDICT_WAIT_MS)
      return { wait: Math.min(15_000, Math.max(1000, (now - at) / 4)) };
    const passes = (member: TrackedPull) =>
      includesHead(heads, member) &&
      getBatchStatus(member)?.kind === "passes" &&
      !member.draft &&
      !findClosedPrerequisite(member);
    stacks = members
      .map((member) => withPrerequisites(open, getStack(members, member)))
      .filter((entries) => entries.every(passes));
    if (stacks.length === 0) throw new NeedsHumanError(REFUSALS.nothingPasses(base));
  } else if (top?.branch === undefined && top?.head !== request.pull?.commit) {
    throw new NeedsHumanError(REFUSALS.moved(request.pull?.number ?? 0));
  } else {
    const moved = stacks.flat().find((pull) => !isSeen(pull));
    if (moved) throw new NeedsHumanError(REFUSALS.pushedAfter(moved.number));
  }

  const tip = await repo.fetchTip(base);
  if (!tip) throw new NeedsHumanError(noSuchBase(base, config));
  const onto = { branch: base, commit: tip };
  const { pulls, leftOut } = await excludeFailing(repo.repository, request, onto, stacks);
  await requireReady(repo, onto, pulls);
  if (!request.overlap) await requireNoOverlap(job, repo, request, tip, pulls);
  const landing = {
    id,
    base,
    by,
    replyTo,
    issue: issue.key.number,
    startedAt: now,
    pulls: pulls.map((pull) => ({ number: pull.number, head: pull.head, base: pull.base })),
    tip,
    command: words.formatLandCommand(request),
    despite,
    asOne: what === "all" && config.land.as === "integration" && pulls.length > 1,
    said: [],
  };
  await job.dispatchToRepository({ type: "landing-asked", landing, asked: { at, writtenAt }, leftOut }, id);
}

/** `/land all` leaves out each stack in which a check fails. A plain `/land` is refused, or waits if that check is required. */
async function excludeFailing(repository: Repository, request: Request, base: Base, stacks: TrackedPull[][]) {
  const { what, despite } = request;
  const judged = [];
  for (const { number, head } of new Set(stacks.flat()))
    judged.push({ number, ...(await fetchCheckSummary(repository, { head, base: base.commit, despite })) });
  const required = await fetchRequiredChecks(repository, base.branch);
  const known = [...new Set(judged.flatMap(({ names }) => names))];
  for (const name of despite) {
    const isNamed = (other: string) => isSameCheck(name, other);
    if (required.some(isNamed)) throw new NeedsHumanError(REFUSALS.required(name, base.branch));
    if (!known.some(isNamed)) throw new NeedsHumanError(REFUSALS.noSuchCheck(name, known));
  }

  const failures = judged
    .map(({ number, failed }) => ({
      number,
      failed: failed.filter((name) => what === "all" || !required.includes(name)),
    }))
    .filter(({ failed }) => failed.length > 0);
  const fails = (pull: TrackedPull) => failures.some(({ number }) => number === pull.number);
  const pulls = [...new Set(stacks.filter((entries) => !entries.some(fails)).flat())];
  const [first] = failures;
  if (!first) return { pulls };
  if (pulls.length > 0) return { pulls, leftOut: words.leftOut(failures) };
  const command = words.formatLandCommand(request);
  const why = CHECK_STOPS.checksFail(first.number, first.failed, base.branch, command);
  throw new NeedsHumanError(REFUSALS.because(what === "all" ? words.leftOut(failures) : why));
}

async function requireReady(repo: RepoMirror, base: Base, pulls: TrackedPull[]) {
  await fetchCommits(repo, base.commit, pulls);
  const purged = await fetchPurged(repo, base, pulls);
  for (const pull of pulls) {
    const { number, draft, thread } = pull;
    const [closed, commit] = [findClosedPrerequisite(pull), purged.get(number)];
    if (commit)
      throw new NeedsHumanError(REFUSALS.because(containsPurgedCommit(number, base.branch, commit)));
    if (closed) throw new NeedsHumanError(containsClosedPull(number, closed.number));
    if (thread?.init) throw new NeedsHumanError(REFUSALS.ownChecks(number));
    if (draft && thread?.pull?.isDraftByCoppice) throw new NeedsHumanError(REFUSALS.failingDraft(number));
    if (draft) throw new NeedsHumanError(REFUSALS.draft(number));
    if (needsAcceptance(pull)) throw new NeedsHumanError(REFUSALS.weakened(number));
    if (thread && getNextAction(thread) !== "idle" && getNextAction(thread) !== "held")
      throw new NeedsHumanError(REFUSALS.working(number));
  }
}

async function requireNoOverlap(
  job: IssueJob,
  repo: RepoMirror,
  request: Request,
  tip: string,
  pulls: TrackedPull[],
) {
  const ordered = pulls.flatMap((pull) =>
    getPrerequisitePulls(pull).map(({ number }) => [`${number}`, `${pull.number}`]),
  );
  const overlaps = (await compare(await fetchBatch(job, repo, tip, toMembers(pulls)))).overlaps.filter(
    ({ between }) => !ordered.some((pair) => pair.every((name) => between.includes(name))),
  );
  if (overlaps.length > 0)
    throw new NeedsHumanError(
      REFUSALS.overlaps(overlaps, words.formatLandCommand({ ...request, overlap: true })),
    );
}

export const landingRequestEffect = issueEffect<"landing-request">({
  key: ({ id }) => id,
  queue: "pushes",
  priority: "normal",
  tries: 12,
  withoutAccess: "wait",
  run: requestLanding,
  async giveUp(job, error, request) {
    await job.dispatchToRepository({ type: "landing-refused", id: getLandingId(job, request) });
    await replyWithFailure(job, request.replyTo, error, "start the landing");
  },
});
