import { z } from "zod";
import type { RepositoryConfig } from "../../config/repository.ts";
import { ensureCheck } from "../../github/checks.ts";
import type { Standing } from "../../threads/standing.ts";
import { withCommandForm } from "../../threads/wording/advice.ts";
import { JOINED, TOGETHER, togetherCheck } from "../../threads/wording/batch.ts";
import { digest } from "../digest.ts";
import type { Errand } from "../job.ts";

const memoOf = ({ task }: Errand, number: number) => `together:${task.key.repo}:${number}`;

/** Gives a PR's head its `coppice / together`, unless it has this verdict already. */
export async function showStanding(
  job: Errand,
  number: number,
  standing: Standing,
  config: RepositoryConfig,
): Promise<void> {
  const { engine } = job;
  const id = `together/${number}/${standing.kind}/${digest([standing.head, standing.gist])}`;
  const memo = memoOf(job, number);
  const shown = await engine.memos.get(memo, z.string());
  if (shown === id) return;
  const check = togetherCheck({ ...standing, text: withCommandForm(standing.text, config["bare-commands"]) });
  await engine.memos.set(memo, "");
  await ensureCheck(
    await job.repository(),
    { name: TOGETHER, commit: standing.head, id, ...check },
    { isNew: shown !== "" },
  );
  await engine.memos.set(memo, id);
}

/** GitHub counts a neutral check as passing, so a PR that has joined its batch loses it before the search begins. */
export async function showJoined(
  job: Errand,
  { number, head }: { number: number; head: string },
  config: RepositoryConfig,
): Promise<void> {
  if (!(await job.engine.memos.get(memoOf(job, number), z.string()))?.includes("/outside/")) return;
  await showStanding(job, number, { head, kind: "joined", gist: "joined", text: JOINED, detail: "" }, config);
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
