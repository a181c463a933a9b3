import { z } from "zod";
import type { RepositoryConfig } from "../../config/repository.ts";
import { ensureCheck } from "../../github/checks.ts";
import type { Standing } from "../../threads/standing.ts";
import { withCommandForm } from "../../threads/wording/advice.ts";
import { TOGETHER, togetherCheck } from "../../threads/wording/batch.ts";
import type { Errand } from "../job.ts";
import { digest } from "../outcomes.ts";

/** Gives a PR's head its `coppice / together`, unless it has this verdict already. */
export async function showStanding(
  job: Errand,
  number: number,
  standing: Standing,
  config: RepositoryConfig,
): Promise<void> {
  const { engine, task } = job;
  const id = `together/${number}/${digest([standing.head, standing.gist])}`;
  const memo = `together:${task.key.repo}:${number}`;
  if ((await engine.memos.get(memo, z.string())) === id) return;
  const check = togetherCheck({ ...standing, text: withCommandForm(standing.text, config["bare-commands"]) });
  await engine.memos.set(memo, "");
  await ensureCheck(await job.repository(), { name: TOGETHER, commit: standing.head, id, ...check });
  await engine.memos.set(memo, id);
}

/** Shows the standing in the check, and in the status comment of a PR that has one. */
export async function tell(
  job: Errand,
  pull: { number: number; issue?: { key: { repo: number; number: number } } },
  standing: Standing,
  config: RepositoryConfig,
) {
  await showStanding(job, pull.number, standing, config);
  if (!pull.issue) return;
  await job.dispatchTo(pull.issue.key, { type: "stood", pull: pull.number, standing, config });
}
