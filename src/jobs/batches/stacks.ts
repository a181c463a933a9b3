import { retargetPull } from "../../github/pulls/merges.ts";
import { isLongLived } from "../../github/pulls/open-pulls.ts";
import { fetchBranchTip, tryToDeleteMergedBranch } from "../../github/branches.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { Event } from "../../threads/model/inputs.ts";
import { isSettled } from "../../threads/model/state.ts";
import { dependsOnBases, type TrackedPull, waitsForBase } from "../../threads/repository/batch.ts";
import { type BranchToDelete, planStacks } from "../../threads/repository/decide.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { repositoryEffect } from "../effect.ts";
import type { RepositoryJob, WorkerContext } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { sayBranchIsKept } from "./kept-branches.ts";
import { fetchCommits } from "./combining.ts";
import { fetchTrackedPulls } from "./tracked-pulls.ts";

type BaseMove = Omit<Extract<Event, { type: "base-moved" }>, "type" | "thread">;

/** For a job that has just read the open PRs. Most repositories have no stack, and so need no further job. */
export async function wakeStacks(job: RepositoryJob, open: TrackedPull[]): Promise<void> {
  const { engine, claim, document, installation } = job;
  if (document?.branchesToDelete.length || dependsOnBases(open))
    await engine.addEffect(claim.key, planStacks(installation, await engine.now()));
}

/** Keeps each stacked thread on top of its parent, and deletes a merged parent's branch once nothing is based on it. */
async function updateStacks(job: RepositoryJob, worker: WorkerContext) {
  const toDelete = job.document?.branchesToDelete ?? [];
  if (toDelete.length === 0 && !(await job.engine.store.hasOpen(job.claim.key.repo))) return;
  const pulls = await fetchTrackedPulls(job);
  const repository = await job.repository();
  if (pulls.some(waitsForBase))
    await job.engine.addEffect(job.claim.key, {
      effect: { type: "recheck-bases", installation: job.installation },
    });

  for (const pull of pulls) {
    const { issue, thread } = pull;
    const merged = toDelete.find(({ branch }) => branch === pull.base);
    if (!issue || !thread || isSettled(thread)) {
      // Coppice must not push to this PR, but deleting its base would close it.
      if (merged) await retargetPull(repository, pull.number, findFinalBase(merged, toDelete));
      continue;
    }
    const move = await fetchBaseMove(job, worker, pull, pulls, toDelete);
    if (move) await job.dispatchTo(issue.key, { type: "base-moved", thread: thread.id, ...move });
  }

  for (const { pull, branch, head } of toDelete) {
    const result = await tryToDeleteMergedBranch(repository, branch, head);
    if (result === "refused") await sayBranchIsKept(job, pull, branch);
    if (result !== "needed") await job.dispatch({ type: "branch-deleted", pull });
  }
}

/** The branch that a PR was merged into may be waiting for deletion too. */
function findFinalBase({ base }: BranchToDelete, toDelete: BranchToDelete[]): string {
  const next = toDelete.find(({ branch }) => branch === base);
  const rest = toDelete.filter((other) => other !== next);
  return next ? findFinalBase(next, rest) : base;
}

async function fetchBaseMove(
  job: RepositoryJob,
  worker: WorkerContext,
  pull: TrackedPull,
  pulls: TrackedPull[],
  toDelete: BranchToDelete[],
): Promise<BaseMove | undefined> {
  const repository = await job.repository();
  const known = pull.thread?.stack.parent;
  const merged = toDelete.find(({ branch }) => branch === pull.base)?.pull;
  // The thread may already have a new parent, which merged before the PR was retargeted.
  const number =
    pull.thread?.stack.lastMergeCause === `merged ${merged}` ? (known ?? merged) : (merged ?? known);
  if (number !== undefined && !pulls.some((other) => other.number === number)) {
    const { state, head, base, branch = "" } = await fetchPull(repository, number);
    // GitHub may show a PR that landed through an integration PR as only closed.
    if (state !== "merged" && !toDelete.some((one) => one.pull === number))
      return state === "closed" && branch !== pull.base ? { cause: "" } : undefined;
    const into = findFinalBase({ pull: number, branch, head, base }, toDelete);
    return {
      parent: number,
      cause: `merged ${number}`,
      merge: { branch: into, oldTip: head, automatic: "restack" },
    };
  }

  // GitHub retargets a child when its parent merges, and may list the parent as open for a while. Its webhook follows.
  const former = pulls.find((other) => other.number === known && other.branch !== pull.base)?.branch;
  if (
    former &&
    (!(await fetchBranchTip(repository, former)) || (await fetchPull(repository, pull.number)).nativeStack)
  )
    return undefined;

  const parent = pulls.find(({ branch }) => branch === pull.base);
  // An open PR from `develop` to `main` is not the parent of every PR that is based on `develop`.
  const isNew = parent && !parent.thread && parent.number !== known;
  if (!parent || (isNew && (await isLongLived(repository, parent, await repository.defaultBranch())))) {
    return known === undefined ? undefined : { cause: "" };
  }
  // A landing needs its PRs to stay as they are, and what it pushes to the parent comes with the restack.
  if ([pull, parent].some(({ number: one }) => isLanding(job.document, one)))
    return { parent: parent.number, cause: parent.head };
  const repo = await openJobMirror(job, worker);
  await fetchCommits(repo, parent.head, [pull]);
  const current = await repo.mirror.isAncestor(parent.head, pull.head);
  return { parent: parent.number, cause: parent.head, merge: current ? undefined : { automatic: "follow" } };
}

export const stacksEffect = repositoryEffect<"stacks">({
  key: "one per document",
  queue: "pushes",
  priority: "normal",
  tries: 12,
  withoutAccess: "drop",
  run: updateStacks,
  // The next change adds it again.
  giveUp: "silently",
});
