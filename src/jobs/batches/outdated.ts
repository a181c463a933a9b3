import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Performed } from "../../engine/queue/run-effect.ts";
import { allRequiredOn } from "../../github/ci.ts";
import { tipOf } from "../../github/pulls/pulls.ts";
import { combine } from "../../merge/combine.ts";
import type { BatchProof } from "../../threads/repository/proofs.ts";
import { includesHead } from "../../threads/model/batch-status.ts";
import { HALTS, pendingCheck, TOGETHER } from "../../threads/wording/repository/batch.ts";
import { digest } from "../digest.ts";
import { type RepositoryJob, Stuck, type Workshop } from "../job.ts";
import { outcomesOf } from "../deliver/outcomes.ts";
import { Site } from "../work/stored-work.ts";
import type { Rules } from "../repo/repo-mirror.ts";
import { batchOf, membersOf } from "./search.ts";
import { batchesOf, fetchConfig, type Known, survey } from "./tracked-pulls.ts";
import { proverOf } from "./trials.ts";
import { repositoryEffect } from "../effect.ts";
import { giveUpBatches } from "./halt.ts";

/** Where the check is not required, a verdict that comes this soon spares the writes that would withdraw the old one. */
const GRACE_MS = 60_000;

type ProvedSet = Pick<BatchProof, "base" | "commit" | "pulls" | "tree" | "prover">;

/** The PRs of a proof that are still in a batch, as they are now. */
function presentPullsOf({ base, pulls }: ProvedSet, open: Known[], config: RepositoryConfig) {
  const batches = batchesOf(open, config);
  const isProved = (pull: Known) => pulls.some(({ number }) => number === pull.number);
  const all = [...batches.values()].flat().filter(isProved);
  const green = all.filter((pull) => includesHead(pulls, pull));
  const isRetargeted = all.some((pull) => !batches.get(base)?.includes(pull));
  return { all, green, isRetargeted, isUntouched: green.length === pulls.length && !isRetargeted };
}

/** Whether the PRs that passed still make, with the base as it is now, a tree that has passed. */
export async function isCurrent(site: Site<RepositoryJob>, rules: Rules, proof: ProvedSet, open: Known[]) {
  const { all, isRetargeted, isUntouched } = presentPullsOf(proof, open, rules.config);
  const tip = await site.baseTip(proof.base);
  if (!tip || isRetargeted) return false;
  const prover = await proverOf(site, rules, proof.base);
  const isSameProver = digest(prover) === proof.prover;
  if (isUntouched && tip === proof.commit) return isSameProver;

  const batch = await batchOf(site, tip, membersOf(all, rules.config).members);
  // After a forced push the PRs give the same tree, by bringing back what was taken out.
  if ((await site.mirror.has(proof.commit)) && (await site.mirror.isAncestor(proof.commit, tip))) {
    const combined = await combine(batch);
    if (combined.kind === "conflict") return false;
    if (isSameProver && combined.tree === proof.tree) return true;
    return (await outcomesOf(site.job, prover).get(combined.tree))?.passed === true;
  }
  return false;
}

/** Makes green checks pending whose tree is out of date. It runs beside a search, which may take long. */
async function outdated(job: RepositoryJob, workshop?: Workshop): Promise<Performed> {
  const { engine, task } = job;
  const proofs = job.document?.proofs.filter(({ pulls, withdrawn }) => pulls.length > 0 && !withdrawn) ?? [];
  if (proofs.length === 0) return undefined;
  if (!workshop && (await engine.roster.workers()).length > 0)
    return engine.plan(task.key, { effect: { type: "outdated-on-worker", installation: job.installation } });

  const repository = await job.repository();
  const open = await survey(job);
  if (open.length === 0) return undefined;
  const site = workshop && (await Site.open(job, workshop));
  const rules = await site?.rules();
  const config = rules?.config ?? (await fetchConfig(job));
  if (!config.together.enabled) throw new Stuck(HALTS.off(config));

  const waits = [];
  for (const proof of proofs) {
    const { green, isUntouched, isRetargeted } = presentPullsOf(proof, open, config);
    if (green.length === 0) continue;
    // With no worker there is no git, so any move counts.
    const holds =
      site && rules
        ? await isCurrent(site, rules, proof, open)
        : isUntouched && (await tipOf(repository, proof.base)) === proof.commit;
    if (holds) continue;
    const now = await engine.now();
    const isRequired = (await allRequiredOn(repository, proof.base)).includes(TOGETHER);
    const left = isRequired || isRetargeted ? 0 : (proof.outdatedAt ?? now) + GRACE_MS - now;
    const withdraw = left > 0 ? undefined : green.map((pull) => pendingCheck(pull));
    await job.dispatch({ type: "proof-outdated", proof, withdraw });
    if (left > 0) waits.push(left);
  }
  return waits.length > 0 ? { wait: Math.min(...waits) } : undefined;
}

export const outdatedEffect = repositoryEffect<"outdated">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "drop",
  run: (job) => outdated(job),
  giveUp: giveUpBatches,
});

/** The same with git, which can tell whether a move changes the tree. */
export const outdatedOnWorkerEffect = repositoryEffect<"outdated-on-worker">({
  key: "one per document",
  queue: "pushes",
  priority: "normal",
  tries: 12,
  whileLost: "drop",
  run: outdated,
  giveUp: giveUpBatches,
});
