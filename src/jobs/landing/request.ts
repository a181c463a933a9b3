import type { JobResult } from "../../engine/queue/claim.ts";
import { compare } from "../../merge/compare.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import type { TrackedPull } from "../../threads/repository/batch.ts";
import { getEntry, getQueue, wasStopped } from "../../threads/repository/landings.ts";
import { MAX_WAIT_MS, type Queue } from "../../threads/repository/queue/documents.ts";
import { leave } from "../../threads/repository/queue/judge-pull.ts";
import * as selection from "../../threads/repository/queue/selection.ts";
import { containsPurgedCommit } from "../../threads/wording/base-changes.ts";
import { formatLandCommand } from "../../threads/wording/repository/landing.ts";
import { REFUSALS } from "../../threads/wording/repository/landing-reasons.ts";
import { fetchBatch, fetchCommits } from "../batches/combining.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { fetchVerifyMethod, WaitingError } from "../batches/trials.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { LandingBase } from "./base.ts";
import { choosePulls, getRequestId } from "./choose.ts";
import { lookAt } from "./look.ts";
import { fetchLandableStack } from "./stack.ts";
import { toMembers } from "./verify.ts";

type Request = EffectOf<"landing-request">;
type Base = LandingBase<IssueJob>;

const PARALLEL_LOOKS = 8;

/** Chooses the PRs of a `/land` or an approval, pins their heads, and queues them. It refuses by throwing `NeedsHumanError`. */
async function requestLanding(job: IssueJob, worker: WorkerContext, request: Request): Promise<void> {
  const { what, by, replyTo, at, writtenAt } = request;
  const { engine, issue } = job;
  const id = getRequestId(job, request);
  const isApproval = what === "approval";
  // A comment may be handled long after it was written, even after a restore. GitHub's times are in whole seconds.
  if (Math.min(at, (writtenAt ?? at) + 999) <= (await engine.restoredAt()))
    throw new NeedsHumanError(REFUSALS.restored);
  if ((await engine.now()) - at > MAX_WAIT_MS) throw new NeedsHumanError(REFUSALS.tooOld);

  const repo = await openJobMirror(job, worker);
  const settings = await repo.fetchSettings();
  const open = await fetchTrackedPulls(job);
  const found = await fetchLandableStack(repo.repository, open, request.pull?.number, settings);
  const { top, stack, base: branch } = found;
  const document = await job.readRepository();
  if (isApproval && !selection.isPresentApproval(document, top, request)) return;
  if (request.pull && !top) throw new NeedsHumanError(REFUSALS.notOpen(request.pull.number));
  // The rule that queues it checks this again.
  if (!isApproval && wasStopped(document, branch, request)) throw new NeedsHumanError(REFUSALS.stopped);
  const method = await fetchVerifyMethod(repo.repository, settings, branch);
  if (method.kind === "none") throw new NeedsHumanError(REFUSALS.unprovable(method.why));

  const base = new LandingBase(job, repo, settings, branch);
  const { pulls, note } = await choosePulls(base, request, { open, stack });
  const entries = selection.toEntries(request, { open, pulls }, settings.config, await engine.now());
  const tip = await base.fetchTip();
  await judgeEntries(base, request, { base: branch, tip, requests: [], entries }, pulls);

  const numbers = entries.map(({ number }) => number);
  const own = { id, by, replyTo, issue: issue.key.number, pulls: numbers, isApproval, said: [] };
  const asked = { base: branch, tip, request: own, entries, asked: { at, writtenAt }, note };
  await job.dispatchToRepository({ type: "landing-asked", ...asked }, id);
}

/** Gives each new entry its first state, so that the reply can say what is left out. */
async function judgeEntries(base: Base, request: Request, own: Queue, pulls: TrackedPull[]) {
  const { job, repo, branch } = base;
  const { entries, tip } = own;
  // The PRs that they need, or that are alternatives to them, may be in the queue already.
  const older = getQueue(await job.readRepository(), branch)?.entries ?? [];
  const whole = { ...own, entries: [...older.filter(({ number }) => !getEntry(own, number)), ...entries] };
  const names = new Set<string>();
  const rest = entries.values();
  async function lookAtRest() {
    for (const entry of rest) {
      const { found, checkNames = [] } = await lookAt(base, whole, entry);
      Object.assign(entry, found);
      for (const name of checkNames) names.add(name);
    }
  }
  await Promise.all(Array.from({ length: PARALLEL_LOOKS }, lookAtRest));
  const { required } = await base.fetchRules(entries[0]?.number ?? 0);
  const mistake = selection.explainBadOverride(own, request.despite, { required, names: [...names] });
  if (mistake) throw new NeedsHumanError(mistake);

  await fetchCommits(repo, tip, pulls);
  const purged = await fetchPurged(repo, { branch, commit: tip }, pulls);
  for (const entry of entries) {
    const commit = purged.get(entry.number);
    if (commit) entry.state = leave(containsPurgedCommit(entry.number, branch, commit));
  }
  if (request.overlap || entries.length < 2) return;
  const { overlaps } = await compare(await fetchBatch(job, repo, tip, toMembers(entries)));
  const { left, files } = selection.findOverlapping(own, overlaps);
  const why = REFUSALS.overlaps(files, [...left], formatLandCommand({ ...request, overlap: true }));
  for (const entry of entries) if (left.has(entry.number)) entry.state = leave(why);
}

export const landingRequestEffect = issueEffect<"landing-request">({
  key: ({ id }) => id,
  queue: "pushes",
  priority: "urgent",
  writes: "urgent",
  tries: 12,
  withoutAccess: "wait",
  run: (job, worker, request) =>
    requestLanding(job, worker, request).catch((error: unknown): JobResult => {
      if (error instanceof WaitingError) return { wait: error.wait };
      throw error;
    }),
  async giveUp(job, error, request) {
    await job.dispatchToRepository({ type: "landing-refused", id: getRequestId(job, request) });
    await replyWithFailure(job, request.replyTo, error, "start the landing");
  },
});
