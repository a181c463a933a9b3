// Which PRs a `/land` or an approval is for.

import { isLongLived } from "../../github/pulls/open-pulls.ts";
import { listPullsFrom } from "../../github/pulls/pulls.ts";
import { fetchBranchesPushedAfter } from "../../github/pushes.ts";
import { includesHead } from "../../threads/model/batch-status.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { groupIntoBatches, hasBatchVerdict, type TrackedPull } from "../../threads/repository/batch.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { followsFrom, selectPassing, withPrerequisites } from "../../threads/repository/queue/selection.ts";
import { notShownAsReady, passedOver } from "../../threads/wording/repository/landing.ts";
import { REFUSALS } from "../../threads/wording/repository/landing-reasons.ts";
import { fetchCommits } from "../batches/combining.ts";
import { WaitingError } from "../batches/trials.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import type { LandingBase } from "./base.ts";

type Request = EffectOf<"landing-request">;
type Base = LandingBase<IssueJob>;

/** `/land all` waits this long for verdicts that are still to come, and then lands what has passed. */
const VERDICT_WAIT_MS = 30 * 60_000;
/** An approval waits this long for its PR to get a new base, if the PR below it has merged. */
const RETARGET_WAIT_MS = 30 * 60_000;

export const getRequestId = ({ issue }: IssueJob, { id }: Request) => `${issue.key.number}-${id}`;

/** Ends this try, unless the request is older than `limit`. */
async function waitUpTo({ engine }: IssueJob, { at }: Request, limit: number): Promise<void> {
  const waited = (await engine.now()) - at;
  if (waited < limit) throw new WaitingError(Math.min(15_000, Math.max(1000, waited / 4)));
}

/** Nobody chooses the base of an approval, so it must not be the branch of a PR that has merged or was closed. */
async function requireLiveBase({ job, repo, settings, branch }: Base, request: Request, bottom: TrackedPull) {
  const { defaultBranch, config } = settings;
  if ([defaultBranch, config.base].includes(branch)) return;
  const [last] = await listPullsFrom(repo.repository, branch);
  if (!last || last.isOpen) return;
  if (!last.thread && (await isLongLived(repo.repository, { ...last, branch }, defaultBranch))) return;
  // Coppice is about to retarget it.
  if (last.thread ?? bottom.thread) await waitUpTo(job, request, RETARGET_WAIT_MS);
  throw new NeedsHumanError(REFUSALS.deadBase(bottom.number, branch, last.number));
}

/** A button lands the commit that its page showed, and of the PRs below no more than that commit holds. */
async function requireShown(base: Base, top: TrackedPull, commit: string, pulls: TrackedPull[]) {
  if (!followsFrom(top, commit)) throw new NeedsHumanError(REFUSALS.notShown(top.number));
  const below = pulls.filter((pull) => pull !== top);
  if (below.length === 0) return;
  const { mirror } = base.repo;
  await fetchCommits(base.repo, await base.fetchTip(), pulls);
  for (const pull of below) {
    // Its own merges of the base do not count. Those of a PR further down are judged there.
    const { from = [] } = pull.thread?.stack.cleanMerges ?? {};
    const oldest = from.find((one) => followsFrom(pull, one)) ?? pull.head;
    if (!(await mirror.isAncestor(oldest, commit)))
      throw new NeedsHumanError(REFUSALS.notShownBelow(pull.number, top.number));
  }
}

/** A command is for the commits that its writer could see. */
async function requireSeen(base: Base, request: Request, pulls: TrackedPull[]): Promise<void> {
  const { writtenAt, pull: asked } = request;
  const top = pulls.find(({ number }) => number === asked?.number);
  if (top && top.branch === undefined && top.head !== asked?.commit)
    throw new NeedsHumanError(REFUSALS.moved(top.number));
  if (top && request.replyTo.press && asked?.commit) await requireShown(base, top, asked.commit, pulls);
  const unseen = await fetchBranchesPushedAfter(base.repo.repository, writtenAt);
  const moved = pulls.find(({ branch }) => unseen.has(branch));
  if (moved) throw new NeedsHumanError(REFUSALS.pushedAfter(moved.number));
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
    request.heads ??
    members.flatMap(({ number, head, branch: own }) => (unseen.has(own) ? [] : { number, head }));
  if (pinned?.base !== branch)
    await job.dispatchToRepository({ type: "landing-pinned", pinned: { id, base: branch, at, heads } });

  const isUndecided = (member: TrackedPull) =>
    includesHead(heads, member) && !hasBatchVerdict(member) && !isLanding(document, member.number);
  if (members.some(isUndecided)) await waitUpTo(job, request, VERDICT_WAIT_MS);
  const pulls = selectPassing(open, members, heads);
  if (pulls.length === 0) throw new NeedsHumanError(REFUSALS.nothingPasses(branch));
  const rest = members.filter((one) => !pulls.includes(one) && !isLanding(document, one.number));
  const explain = request.heads ? notShownAsReady : passedOver;
  return { pulls, note: rest.length > 0 ? explain(rest.map(({ number }) => number)) : undefined };
}

/** `stack` is the PR on which it was asked, after those that it is stacked on. `note` names what is passed over. */
export async function choosePulls(
  base: Base,
  request: Request,
  { open, stack }: { open: TrackedPull[]; stack: TrackedPull[] },
): Promise<{ pulls: TrackedPull[]; note?: string }> {
  if (request.what === "all") return chooseAll(base, request, open);
  const pulls = withPrerequisites(open, stack);
  if (request.what === "stack") await requireSeen(base, request, pulls);
  else if (stack[0]) await requireLiveBase(base, request, stack[0]);
  return { pulls };
}
