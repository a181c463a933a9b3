import type { JobResult } from "../../engine/queue/claim.ts";
import { fetchBranchesPushedAfter } from "../../github/pushes.ts";
import { compare } from "../../merge/compare.ts";
import { includesHead } from "../../threads/model/batch-status.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { groupIntoBatches, hasBatchVerdict, type TrackedPull } from "../../threads/repository/batch.ts";
import { getQueue, isLanding, wasStopped } from "../../threads/repository/landings.ts";
import { MAX_WAIT_MS, type Queue } from "../../threads/repository/queue/documents.ts";
import { leave } from "../../threads/repository/queue/judge-pull.ts";
import * as selection from "../../threads/repository/queue/selection.ts";
import { containsPurgedCommit } from "../../threads/wording/base-changes.ts";
import { formatLandCommand, passedOver } from "../../threads/wording/repository/landing.ts";
import { REFUSALS } from "../../threads/wording/repository/landing-reasons.ts";
import { fetchBatch, fetchCommits } from "../batches/combining.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { fetchVerifyMethod, WaitingError } from "../batches/trials.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { LandingBase } from "./base.ts";
import { lookAt } from "./look.ts";
import { fetchLandableStack } from "./stack.ts";
import { toMembers } from "./verify.ts";

type Request = EffectOf<"landing-request">;
type Base = LandingBase<IssueJob>;

/** `/land all` waits this long for verdicts that are still to come, and then lands what has passed. */
const VERDICT_WAIT_MS = 30 * 60_000;
const PARALLEL_LOOKS = 8;

const getRequestId = ({ issue }: IssueJob, { id }: Request) => `${issue.key.number}-${id}`;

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
  const { pulls, note } =
    what === "all"
      ? await chooseAll(base, request, open)
      : {
          pulls: await requireSeen(base, request, selection.withPrerequisites(open, stack)),
          note: undefined,
        };
  const entries = selection.toEntries(request, { open, pulls }, settings.config, await engine.now());
  const tip = await base.fetchTip();
  // The PRs that it needs may be in the queue already.
  const others = getQueue(document, branch)?.entries ?? [];
  const queue = { base: branch, tip, requests: [], entries: [...entries, ...others] };
  await judgeEntries(base, request, { ...queue, entries }, queue, pulls);

  const own = {
    id,
    by,
    replyTo,
    issue: issue.key.number,
    pulls: entries.map(({ number }) => number),
    said: [],
  };
  const asked = {
    base: branch,
    tip,
    request: { ...own, isApproval },
    entries,
    asked: { at, writtenAt },
    note,
  };
  await job.dispatchToRepository({ type: "landing-asked", ...asked }, id);
}

/** A command is for the commits that its writer could see. An approval names its commit. */
async function requireSeen({ repo }: Base, request: Request, pulls: TrackedPull[]): Promise<TrackedPull[]> {
  const { what, writtenAt, pull: asked } = request;
  if (what === "approval") return pulls;
  const top = pulls.find(({ number }) => number === asked?.number);
  if (top && top.branch === undefined && top.head !== asked?.commit)
    throw new NeedsHumanError(REFUSALS.moved(top.number));
  const unseen = await fetchBranchesPushedAfter(repo.repository, writtenAt);
  const moved = pulls.find(({ branch }) => unseen.has(branch));
  if (moved) throw new NeedsHumanError(REFUSALS.pushedAfter(moved.number));
  return pulls;
}

/** PRs that are opened or pushed to during the wait for verdicts were not asked for. */
async function chooseAll({ job, repo, settings, branch }: Base, request: Request, open: TrackedPull[]) {
  const { at, writtenAt } = request;
  const id = getRequestId(job, request);
  const document = await job.readRepository();
  const members = groupIntoBatches(open, settings.config).get(branch) ?? [];
  const pinned = document?.pinned.find((one) => one.id === id);
  const unseen = pinned ? new Set() : await fetchBranchesPushedAfter(repo.repository, writtenAt);
  const heads =
    pinned?.heads ??
    members.flatMap(({ number, head, branch: own }) => (unseen.has(own) ? [] : { number, head }));
  if (pinned?.base !== branch)
    await job.dispatchToRepository({ type: "landing-pinned", pinned: { id, base: branch, at, heads } });

  const isUndecided = (member: TrackedPull) =>
    includesHead(heads, member) && !hasBatchVerdict(member) && !isLanding(document, member.number);
  const waited = (await job.engine.now()) - at;
  if (members.some(isUndecided) && waited < VERDICT_WAIT_MS)
    throw new WaitingError(Math.min(15_000, Math.max(1000, waited / 4)));
  const pulls = selection.selectPassing(open, members, heads);
  if (pulls.length === 0) throw new NeedsHumanError(REFUSALS.nothingPasses(branch));
  const rest = members.filter((one) => !pulls.includes(one) && !isLanding(document, one.number));
  return { pulls, note: rest.length > 0 ? passedOver(rest.map(({ number }) => number)) : undefined };
}

/** Gives each new entry its first state, so that the reply can say what is left out. `whole` also has the older entries. */
async function judgeEntries(base: Base, request: Request, own: Queue, whole: Queue, pulls: TrackedPull[]) {
  const { job, repo, branch } = base;
  const { entries, tip } = own;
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
