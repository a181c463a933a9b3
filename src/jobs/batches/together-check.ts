import { z } from "zod";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { ensureCheck } from "../../github/checks.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { planTogetherCheck } from "../../threads/repository/proofs.ts";
import type { BatchStatus, TogetherCheck } from "../../threads/model/batch-status.ts";
import { withCommandForm } from "../../threads/wording/comments.ts";
import { JOINED, TOGETHER_CHECK_NAME, togetherCheck } from "../../threads/wording/repository/batch.ts";
import { digest } from "../digest.ts";
import type { Job, RepositoryJob } from "../job.ts";
import { hasBatchVerdict, type TrackedPull } from "./tracked-pulls.ts";
import { repositoryEffect } from "../effect.ts";

const memoOf = ({ task }: Job, number: number) => `together:${task.key.repo}:${number}`;

/** What was shown before a restore may have been replaced since the backup. */
async function buildCheckId({ engine }: Job, { number, kind, head, gist }: TogetherCheck): Promise<string> {
  return `together/${number}/${kind}/${digest([head, gist, await engine.restoredAt()])}`;
}

export function toTogetherCheck(
  number: number,
  standing: BatchStatus,
  config: RepositoryConfig,
): TogetherCheck {
  const { head, kind, gist, text, detail } = standing;
  return { number, head, kind, gist, detail, text: withCommandForm(text, config["bare-commands"]) };
}

/** Gives a PR's head its `coppice / together`, unless it has this verdict already. With `skipCache`, GitHub is asked whether it has. */
export async function writeCheck(job: Job, check: TogetherCheck, { skipCache = false } = {}): Promise<void> {
  const { engine } = job;
  const id = await buildCheckId(job, check);
  const memo = memoOf(job, check.number);
  const shown = skipCache ? "" : await engine.cache.get(memo, z.string());
  if (shown === id) return;
  await engine.cache.set(memo, "");
  await ensureCheck(
    await job.repository(),
    { name: TOGETHER_CHECK_NAME, commit: check.head, id, ...togetherCheck(check) },
    { isNew: shown !== "" && !shown?.includes("/pending/") },
  );
  await engine.cache.set(memo, id);
}

/** The job of the effect that `showCheck` plans. A landing gives its own PRs their verdict, but they too can be pending. */
async function together(job: RepositoryJob, check: TogetherCheck): Promise<void> {
  if (check.kind === "pending" || !isLanding(job.document, check.number)) await writeCheck(job, check);
}

/** Shows the standing in the status comment of a PR that has one, and lets its thread repair what stands against it. */
export async function recordBatchStatus(
  job: Job,
  pull: TrackedPull,
  standing: BatchStatus,
  config: RepositoryConfig,
) {
  if (pull.issue)
    await job.dispatchTo(pull.issue.key, { type: "stood", pull: pull.number, standing, config });
}

export async function showExcluded(job: Job, pull: TrackedPull, text: string, config: RepositoryConfig) {
  const { engine, task } = job;
  const standing = { head: pull.head, kind: "outside", gist: text, text, detail: "" } as const;
  const check = toTogetherCheck(pull.number, standing, config);
  const planned = planTogetherCheck(job.installation, check);
  const isShown =
    (await engine.cache.get(memoOf(job, pull.number), z.string())) === (await buildCheckId(job, check));
  if (!isShown || (await engine.isPending(task.key, planned.effect))) await engine.plan(task.key, planned);
  await recordBatchStatus(job, pull, standing, config);
}

/** GitHub counts a neutral check as passing, so a PR that has joined its batch loses it before the search begins. */
export async function showJoined(job: Job, pull: TrackedPull): Promise<void> {
  const { engine, task } = job;
  const { number, head } = pull;
  const check = { number, head, kind: "joined", gist: "joined", text: JOINED, detail: "" } as const;
  const planned = planTogetherCheck(job.installation, check);
  if (hasBatchVerdict(pull)) return;
  const mayBeNeutral =
    (await engine.isPending(task.key, planned.effect)) ||
    (await engine.cache.get(memoOf(job, number), z.string()))?.includes("/outside/");
  if (mayBeNeutral) await engine.plan(task.key, planned);
}

export const togetherCheckEffect = repositoryEffect<"together-check">({
  key: ({ number }) => number,
  queue: "short",
  priority: "normal",
  // Nothing else would correct the check, so it outlasts an outage of three days.
  tries: 900,
  whileLost: "drop",
  run: (job, { check }) => together(job, check),
  giveUp: "silently",
});
