import { z } from "zod";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { ensureCheck, listOwnRuns } from "../../github/checks.ts";
import type { BatchStatus, TogetherCheck } from "../../threads/model/batch-status.ts";
import { hasBatchVerdict, needsAcceptance, type TrackedPull } from "../../threads/repository/batch.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { mayHaveCheck } from "../../threads/repository/posted.ts";
import { planTogetherCheck } from "../../threads/repository/proofs.ts";
import { withCommandForm } from "../../threads/wording/comments.ts";
import { JOINED, TOGETHER_CHECK_NAME, togetherCheck } from "../../threads/wording/repository/batch.ts";
import { digest } from "../digest.ts";
import { repositoryEffect } from "../effect.ts";
import type { Job, RepositoryJob } from "../job.ts";

/** The cache holds the id of the last check that was written, or "" while a write is in doubt. */
const getCacheKey = ({ claim }: Job, number: number) => `together:${claim.key.repo}:${number}`;
const readShownId = (job: Job, number: number) => job.engine.cache.get(getCacheKey(job, number), z.string());

/** A restore changes the id, because GitHub may have a newer check than the backup knows of. */
async function buildCheckId(
  { engine }: Job,
  { number, kind, head, fingerprint }: TogetherCheck,
): Promise<string> {
  return `together/${number}/${kind}/${digest([head, fingerprint, await engine.restoredAt()])}`;
}

export function toTogetherCheck(
  number: number,
  status: BatchStatus,
  config: RepositoryConfig,
): TogetherCheck {
  const { head, kind, fingerprint, text, detail } = status;
  return { number, head, kind, fingerprint, detail, text: withCommandForm(text, config["bare-commands"]) };
}

/** Writes `coppice / together` on a PR's head, unless it already has this verdict. */
export async function writeCheck(
  job: RepositoryJob,
  check: TogetherCheck,
  { skipCache = false } = {},
): Promise<void> {
  const { cache } = job.engine;
  const { number, head: commit } = check;
  const id = await buildCheckId(job, check);
  const shown = skipCache ? "" : await readShownId(job, number);
  if (shown === id) return;
  const isFirst = !mayHaveCheck(job.document, number);
  if (isFirst) await job.dispatch({ type: "check-posting", number });
  // GitHub is asked first, unless it certainly has neither this verdict nor a pending run.
  const isNew = shown === undefined ? isFirst : shown !== "" && !shown.includes("/pending/");
  await cache.set(getCacheKey(job, number), "");
  const run = { name: TOGETHER_CHECK_NAME, commit, id, ...togetherCheck(check) };
  await ensureCheck(await job.repository(), run, { isNew });
  await cache.set(getCacheKey(job, number), id);
}

/** Stores the status in the PR's document, if it has one. That updates its status comment and may start a repair. */
export async function recordBatchStatus(
  job: Job,
  { issue, number }: TrackedPull,
  batchStatus: BatchStatus,
  config: RepositoryConfig,
) {
  if (issue) await job.dispatchTo(issue.key, { type: "batch-status-set", pull: number, batchStatus, config });
}

export async function showExcluded(job: Job, pull: TrackedPull, text: string, config: RepositoryConfig) {
  const { engine, claim } = job;
  const kind = needsAcceptance(pull) && !pull.thread?.init ? "weakened" : "outside";
  const status = { head: pull.head, kind, fingerprint: text, text, detail: "" } as const;
  const check = toTogetherCheck(pull.number, status, config);
  const request = planTogetherCheck(job.installation, check);
  const isShown = (await readShownId(job, pull.number)) === (await buildCheckId(job, check));
  if (!isShown || (await engine.isPending(claim.key, request.effect)))
    await engine.addEffect(claim.key, request);
  await recordBatchStatus(job, pull, status, config);
}

/** GitHub counts a neutral check as passing, so it is replaced as soon as the PR joins its batch. */
export async function showJoined(job: RepositoryJob, pull: TrackedPull): Promise<void> {
  if (hasBatchVerdict(pull)) return;
  const { engine, claim } = job;
  const { number, head } = pull;
  const check = { number, head, kind: "joined", fingerprint: "joined", text: JOINED, detail: "" } as const;
  const request = planTogetherCheck(job.installation, check);
  if ((await engine.isPending(claim.key, request.effect)) || (await isNeutral(job, pull)))
    await engine.addEffect(claim.key, request);
}

async function isNeutral(job: Job, { number, head }: TrackedPull): Promise<boolean> {
  const shown = await readShownId(job, number);
  if (shown !== undefined) return shown.includes("/outside/");
  if (!mayHaveCheck(await job.readRepository(), number)) return false;
  const runs = await listOwnRuns(await job.repository(), TOGETHER_CHECK_NAME, head);
  return runs.some(({ conclusion }) => conclusion === "neutral");
}

export const togetherCheckEffect = repositoryEffect<"together-check">({
  key: ({ number }) => number,
  queue: "short",
  priority: "normal",
  // Nothing else would correct the check, so it outlasts an outage of three days.
  tries: 900,
  withoutAccess: "drop",
  async run(job, { check }) {
    // A landing writes the verdicts of its own PRs, but they too can become pending.
    if (check.kind === "pending" || !isLanding(job.document, check.number)) await writeCheck(job, check);
  },
  giveUp: "silently",
});

/** Before a merge: writes the green check if the base requires it, or if the head shows one that is pending. */
export async function showLandingPass(
  job: RepositoryJob,
  check: TogetherCheck,
  { isRequired }: { isRequired: boolean },
): Promise<void> {
  if (isRequired) await writeCheck(job, check, { skipCache: true });
  else if (await isPending(job, check)) await writeCheck(job, check);
}

async function isPending(job: Job, { number, head }: TogetherCheck): Promise<boolean> {
  const shown = await readShownId(job, number);
  if (shown) return shown.includes("/pending/");
  if (!mayHaveCheck(await job.readRepository(), number)) return false;
  const runs = await listOwnRuns(await job.repository(), TOGETHER_CHECK_NAME, head);
  return runs.some(({ status }) => status !== "completed");
}
