import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { listOpenPulls } from "../../github/pulls/open-pulls.ts";
import { fetchApprover } from "../../github/pulls/reviews.ts";
import { getAcceptor } from "../../threads/issue/acceptance.ts";
import type { PullHead } from "../../threads/model/batch-status.ts";
import { getThreadByPull } from "../../threads/model/state.ts";
import type { TrackedPull } from "../../threads/repository/batch.ts";
import { configMistakes } from "../../threads/wording/notices.ts";
import { type Job, NeedsHumanError } from "../job.ts";

export async function readTrackedPull<Pull extends { number: number }>({ engine, claim }: Job, pull: Pull) {
  const issue = await engine.store.read(await engine.findKey(claim.key.repo, pull.number));
  return { ...pull, issue, thread: getThreadByPull(issue, pull.number) };
}

/** It also keeps the list for the dashboard. */
export async function fetchTrackedPulls(job: Job): Promise<TrackedPull[]> {
  const { engine, claim } = job;
  const at = await engine.now();
  const open = await listOpenPulls(await job.repository());
  await engine.batchInputs.savePulls(claim.key.repo, at, open);
  return Promise.all(open.map((pull) => readTrackedPull(job, pull)));
}

/** It also keeps the config, or its mistakes, for the dashboard. */
export async function fetchConfig(job: Job): Promise<RepositoryConfig> {
  const { engine, claim } = job;
  const at = await engine.now();
  const reading = await fetchRepoConfig(await job.repository());
  await engine.batchInputs.saveConfig(claim.key.repo, at, reading);
  if ("problems" in reading) throw new NeedsHumanError(configMistakes(reading.problems));
  return reading.config;
}

/** Whether a writer has accepted a PR's head. A person's PR may have been approved before it had a document. */
export async function fetchIsAccepted(job: Job, { number, head }: PullHead): Promise<boolean> {
  const { issue } = await readTrackedPull(job, { number });
  const by = getAcceptor(issue, number, head) ?? (await fetchApprover(await job.repository(), number, head));
  return by !== undefined;
}
