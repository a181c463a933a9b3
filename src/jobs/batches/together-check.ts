import { z } from "zod";
import { ensureCheck, listOwnRuns } from "../../github/checks.ts";
import type { PullHead, TogetherCheck } from "../../threads/model/batch-status.ts";
import { getHeadState, planTogetherCheck } from "../../threads/repository/batches/heads.ts";
import type { Publication } from "../../threads/repository/batches/publishing.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { mayHaveCheck } from "../../threads/repository/posted.ts";
import { TOGETHER_CHECK_NAME, togetherCheck } from "../../threads/wording/repository/batch.ts";
import { digest } from "../digest.ts";
import { repositoryEffect } from "../effect.ts";
import type { Job, RepositoryJob } from "../job.ts";

/** The cache holds the id of the last check that was written on a head, or "" while a write is in doubt. */
const getCacheKey = ({ claim }: Job, { number, head }: PullHead) =>
  `together:${claim.key.repo}:${number}:${head}`;
const readShownId = (job: Job, pull: PullHead) => job.engine.cache.get(getCacheKey(job, pull), z.string());
const isPendingId = (id: string) => /\/(pending|joined)\//.test(id);

/** A restore changes the id, because GitHub may have a newer check than the backup knows of. */
async function buildCheckId(
  { engine }: Job,
  { number, kind, head, fingerprint }: TogetherCheck,
): Promise<string> {
  return `together/${number}/${kind}/${digest([head, fingerprint, await engine.restoredAt()])}`;
}

/** Writes `coppice / together` on a PR's head, unless it already has this verdict. */
async function writeCheck(
  job: RepositoryJob,
  check: TogetherCheck,
  { skipCache = false } = {},
): Promise<void> {
  const { cache } = job.engine;
  const { number, head: commit } = check;
  const id = await buildCheckId(job, check);
  const shown = skipCache ? "" : await readShownId(job, check);
  if (shown === id) return;
  const isFirst = !mayHaveCheck(job.document, number);
  if (isFirst) await job.dispatch({ type: "check-posting", number });
  // GitHub is asked first, unless it certainly has neither this verdict nor a pending run.
  const isNew = shown === undefined ? isFirst : shown !== "" && !isPendingId(shown);
  await cache.set(getCacheKey(job, check), "");
  const run = { name: TOGETHER_CHECK_NAME, commit, id, ...togetherCheck(check) };
  await ensureCheck(await job.repository(), run, { isNew });
  await cache.set(getCacheKey(job, check), id);
}

async function showsPending(job: Job, pull: PullHead): Promise<boolean> {
  const shown = await readShownId(job, pull);
  if (shown) return isPendingId(shown);
  if (!mayHaveCheck(await job.readRepository(), pull.number)) return false;
  const runs = await listOwnRuns(await job.repository(), TOGETHER_CHECK_NAME, pull.head);
  return runs.some(({ status }) => status !== "completed");
}

/** Before a merge: writes the green check if the base requires it, or if the head shows one that is pending. */
export async function showLandingPass(
  job: RepositoryJob,
  check: TogetherCheck,
  { isRequired }: { isRequired: boolean },
): Promise<void> {
  if (isRequired || (await showsPending(job, check))) await writeCheck(job, check, { skipCache: isRequired });
}

/** Stores each status in its PR's document, if it has one. That updates its status comment and may start a repair. */
export async function recordStatuses(job: Job, publications: Publication[]): Promise<void> {
  for (const { pull, status: batchStatus, config } of publications)
    if (pull.issue)
      await job.dispatchTo(pull.issue.key, {
        type: "batch-status-set",
        pull: pull.number,
        batchStatus,
        config,
      });
}

export async function showExclusions(job: RepositoryJob, publications: Publication[]): Promise<void> {
  const checks = [];
  for (const { check } of publications) {
    const isShown =
      getHeadState(job.document, check) === "outside" &&
      (await readShownId(job, check)) === (await buildCheckId(job, check)) &&
      !(await job.engine.isPending(job.claim.key, planTogetherCheck(job.installation, check).effect));
    if (!isShown) checks.push(check);
  }
  if (checks.length > 0) await job.dispatch({ type: "pulls-excluded", checks });
  await recordStatuses(job, publications);
}

export const togetherCheckEffect = repositoryEffect<"together-check">({
  key: ({ number, check }) => `${number}/${check.head}`,
  queue: "short",
  priority: "normal",
  // Nothing else would correct the check, so it outlasts an outage of three days.
  tries: 900,
  withoutAccess: "drop",
  async run(job, { check }) {
    // A landing writes the verdicts of its own PRs, but they too can become pending.
    const isWanted =
      check.kind === "ended"
        ? await showsPending(job, check)
        : check.kind === "pending" || !isLanding(job.document, check.number);
    if (isWanted) await writeCheck(job, check);
  },
  giveUp: "silently",
});
