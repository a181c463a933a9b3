import type { JobResult } from "../../engine/queue/claim.ts";
import { fetchRequiredChecks } from "../../github/ci/checks.ts";
import { fetchBranchTip } from "../../github/branches.ts";
import { combine } from "../../merge/combine.ts";
import { toMembers, type TrackedPull } from "../../threads/repository/batch.ts";
import {
  listGoneHeads,
  listMembers,
  mayHaveJoined,
  type Seen,
} from "../../threads/repository/batches/publishing.ts";
import {
  findProvedPulls,
  getGraceLeft,
  hasOpenPull,
  type ProvedSet,
} from "../../threads/repository/batches/withdrawal.ts";
import { listLiveProofs } from "../../threads/repository/proofs.ts";
import { HALT_REASONS, TOGETHER_CHECK_NAME } from "../../threads/wording/repository/batch.ts";
import { openOutcomeCache } from "../deliver/outcomes.ts";
import { digest } from "../digest.ts";
import { repositoryEffect } from "../effect.ts";
import { NeedsHumanError, type RepositoryJob, type WorkerContext } from "../job.ts";
import { openJobMirror, type RepoMirror, type RepoSettings } from "../repo/repo-mirror.ts";
import { isInHistory } from "../work/commits.ts";
import { giveUpBatches } from "./halt.ts";
import { fetchBatch } from "./combining.ts";
import { wakeStacks } from "./stacks.ts";
import { fetchConfig, fetchTrackedPulls, readTrackedPulls } from "./tracked-pulls.ts";
import { fetchVerifyMethod } from "./trials.ts";

/** Whether the proof's PRs and the current base still combine to a tree that has passed. */
export async function isProofCurrent(
  job: RepositoryJob,
  repo: RepoMirror,
  settings: RepoSettings,
  proof: ProvedSet,
  open: TrackedPull[],
) {
  const { all, isRetargeted, isUntouched } = findProvedPulls(proof, open, settings.config);
  const tip = await repo.fetchBaseTip(proof.base);
  if (!tip || isRetargeted) return false;
  const method = await fetchVerifyMethod(repo.repository, settings, proof.base);
  const isSameMethod = digest(method) === proof.verifyMethod;
  if (isUntouched && tip === proof.commit) return isSameMethod;

  const batch = await fetchBatch(job, repo, tip, toMembers(all));
  // After a forced push the PRs may give the same tree, but only by bringing back the removed commits.
  if (!(await isInHistory(repo.mirror, proof.commit, tip))) return false;
  const combined = await combine(batch);
  if (combined.kind === "conflict") return false;
  if (isSameMethod && combined.tree === proof.tree) return true;
  return (await openOutcomeCache(job, method, proof.base).get(combined.tree))?.passed === true;
}

/** Starts and ends pending checks. It needs no worker, since all of them may be busy with a search. */
async function trackHeads(job: RepositoryJob, seen: Seen): Promise<void> {
  const config = seen.open.some((pull) => mayHaveJoined(seen, pull)) ? await fetchConfig(job) : undefined;
  const members = config?.together.enabled ? listMembers(seen, config) : [];
  await job.dispatch({ type: "heads-seen", members, gone: listGoneHeads(seen) });
}

/** Sets green checks to pending when their tree is out of date. It is a separate job because a search may take long. */
async function withdrawOutdated(
  job: RepositoryJob,
  { document, open }: Seen,
  worker?: WorkerContext,
): Promise<JobResult> {
  const { engine, claim } = job;
  const proofs = listLiveProofs(document).filter((proof) => hasOpenPull(proof, open));
  if (proofs.length === 0) return;
  if (!worker && (await engine.registry.workers()).length > 0)
    return engine.addEffect(claim.key, {
      effect: { type: "outdated-on-worker", installation: job.installation },
    });

  const repository = await job.repository();
  const repo = worker && (await openJobMirror(job, worker));
  const settings = await repo?.fetchSettings();
  const config = settings?.config ?? (await fetchConfig(job));
  if (!config.together.enabled) throw new NeedsHumanError(HALT_REASONS.off(config));

  const waits = [];
  for (const proof of proofs) {
    const { green, isUntouched, isRetargeted } = findProvedPulls(proof, open, config);
    if (green.length === 0) continue;
    // Without a worker there is no git, so any new commit counts as a change.
    const isCurrent =
      repo && settings
        ? await isProofCurrent(job, repo, settings, proof, open)
        : isUntouched && (await fetchBranchTip(repository, proof.base)) === proof.commit;
    if (isCurrent) continue;
    const isRequired = (await fetchRequiredChecks(repository, proof.base)).includes(TOGETHER_CHECK_NAME);
    const left = getGraceLeft(proof, { isRequired, isRetargeted }, await engine.now());
    await job.dispatch({ type: "proof-outdated", proof, withdraw: left > 0 ? undefined : green });
    if (left > 0) waits.push(left);
  }
  return waits.length > 0 ? { wait: Math.min(...waits) } : undefined;
}

export const outdatedEffect = repositoryEffect<"outdated">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job) {
    const seen = { document: job.document, open: await fetchTrackedPulls(job) };
    await wakeStacks(job, seen.open);
    // A search that has ended meanwhile may have had its proof compared with the list before this one.
    const result = await withdrawOutdated(job, { ...seen, document: await job.readRepository() });
    await trackHeads(job, seen);
    return result;
  },
  giveUp: giveUpBatches,
});

/**
 * The same on a worker, where git can tell whether a new commit changes the tree. Whatever plans it has just fetched the
 * open PRs. The base is fetched here.
 */
export const outdatedOnWorkerEffect = repositoryEffect<"outdated-on-worker">({
  key: "one per document",
  queue: "pushes",
  priority: "normal",
  tries: 12,
  withoutAccess: "drop",
  async run(job, worker) {
    if (listLiveProofs(job.document).length === 0) return;
    const seen = { document: job.document, open: await readTrackedPulls(job) };
    const gone = listGoneHeads(seen);
    if (gone.length > 0) await job.dispatch({ type: "heads-seen", members: [], gone });
    return withdrawOutdated(job, seen, worker);
  },
  giveUp: giveUpBatches,
});
