import { z } from "zod";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { ensureCheck } from "../../github/checks.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { showCheck } from "../../threads/repository/proofs.ts";
import type { Standing, TogetherCheck } from "../../threads/model/batch-status.ts";
import { withCommandForm } from "../../threads/wording/comments.ts";
import { JOINED, TOGETHER, togetherCheck } from "../../threads/wording/repository/batch.ts";
import { digest } from "../digest.ts";
import type { Errand, RepositoryJob } from "../job.ts";
import { isJudged, type Known } from "./tracked-pulls.ts";
import { repositoryEffect } from "../effect.ts";

const memoOf = ({ task }: Errand, number: number) => `together:${task.key.repo}:${number}`;

/** What was shown before a restore may have been replaced since the backup. */
async function idOf({ engine }: Errand, { number, kind, head, gist }: TogetherCheck): Promise<string> {
  return `together/${number}/${kind}/${digest([head, gist, await engine.restoredAt()])}`;
}

export function checkOfStanding(number: number, standing: Standing, config: RepositoryConfig): TogetherCheck {
  const { head, kind, gist, text, detail } = standing;
  return { number, head, kind, gist, detail, text: withCommandForm(text, config["bare-commands"]) };
}

/** Gives a PR's head its `coppice / together`, unless it has this verdict already. With `skipCache`, GitHub is asked whether it has. */
export async function writeCheck(
  job: Errand,
  check: TogetherCheck,
  { skipCache = false } = {},
): Promise<void> {
  const { engine } = job;
  const id = await idOf(job, check);
  const memo = memoOf(job, check.number);
  const shown = skipCache ? "" : await engine.memos.get(memo, z.string());
  if (shown === id) return;
  await engine.memos.set(memo, "");
  await ensureCheck(
    await job.repository(),
    { name: TOGETHER, commit: check.head, id, ...togetherCheck(check) },
    { isNew: shown !== "" && !shown?.includes("/pending/") },
  );
  await engine.memos.set(memo, id);
}

/** The job of the effect that `showCheck` plans. A landing gives its own PRs their verdict, but they too can be pending. */
async function together(job: RepositoryJob, check: TogetherCheck): Promise<void> {
  if (check.kind === "pending" || !isLanding(job.document, check.number)) await writeCheck(job, check);
}

/** Shows the standing in the status comment of a PR that has one, and lets its thread repair what stands against it. */
export async function noteStanding(job: Errand, pull: Known, standing: Standing, config: RepositoryConfig) {
  if (pull.issue)
    await job.dispatchTo(pull.issue.key, { type: "stood", pull: pull.number, standing, config });
}

export async function tellOutside(job: Errand, pull: Known, text: string, config: RepositoryConfig) {
  const { engine, task } = job;
  const standing = { head: pull.head, kind: "outside", gist: text, text, detail: "" } as const;
  const check = checkOfStanding(pull.number, standing, config);
  const planned = showCheck(job.installation, check);
  const isShown = (await engine.memos.get(memoOf(job, pull.number), z.string())) === (await idOf(job, check));
  if (!isShown || (await engine.isPending(task.key, planned.effect))) await engine.plan(task.key, planned);
  await noteStanding(job, pull, standing, config);
}

/** GitHub counts a neutral check as passing, so a PR that has joined its batch loses it before the search begins. */
export async function showJoined(job: Errand, pull: Known): Promise<void> {
  const { engine, task } = job;
  const { number, head } = pull;
  const check = { number, head, kind: "joined", gist: "joined", text: JOINED, detail: "" } as const;
  const planned = showCheck(job.installation, check);
  if (isJudged(pull)) return;
  const mayBeNeutral =
    (await engine.isPending(task.key, planned.effect)) ||
    (await engine.memos.get(memoOf(job, number), z.string()))?.includes("/outside/");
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
