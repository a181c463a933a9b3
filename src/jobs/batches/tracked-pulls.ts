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
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";

export async function readTrackedPull<Pull extends { number: number }>({ engine, claim }: Job, pull: Pull) {
  const issue = await engine.store.read(await engine.findKey(claim.key.repo, pull.number));
  return { ...pull, issue, thread: getThreadByPull(issue, pull.number) };
}

/** It also keeps the list, for the dashboard and for `readTrackedPulls`. */
export async function fetchTrackedPulls(job: Job): Promise<TrackedPull[]> {
  const { engine, claim } = job;
  const at = await engine.now();
  const open = await listOpenPulls(await job.repository());
  await engine.batchInputs.savePulls(claim.key.repo, at, open);
  return Promise.all(open.map((pull) => readTrackedPull(job, pull)));
}

/**
 * The newest list that any job has fetched. Only for a job that is planned again after each fetch that an event causes,
 * and that turns nothing green. An empty list cannot be told from a lost one, so it is fetched.
 */
export async function readTrackedPulls(job: Job): Promise<TrackedPull[]> {
  const { pulls } = await job.engine.batchInputs.read(job.claim.key.repo);
  if (pulls.length === 0) return fetchTrackedPulls(job);
  return Promise.all(pulls.map((pull) => readTrackedPull(job, pull)));
}

/** It also keeps the config, or its mistakes, for the dashboard. */
async function fetchAndKeepConfig(job: Job, fromMirror?: (path: string) => Promise<string | undefined>) {
  const { engine, claim } = job;
  const at = await engine.now();
  const reading = await fetchRepoConfig(await job.repository(), { fromMirror });
  await engine.batchInputs.saveConfig(claim.key.repo, at, reading);
  return reading;
}

export async function fetchConfig(job: Job): Promise<RepositoryConfig> {
  const reading = await fetchAndKeepConfig(job);
  if ("problems" in reading) throw new NeedsHumanError(configMistakes(reading.problems));
  return reading.config;
}

/** Like `fetchConfig`, for a job that needs the mirror anyway. It asks nothing of the API. */
export function fetchSettings(job: Job, repo: RepoMirror): Promise<RepoSettings> {
  return repo.fetchSettings((tip) => fetchAndKeepConfig(job, (path) => repo.mirror.read(tip, path)));
}

/** Whether a writer has accepted a PR's head. A person's PR may have been approved before it had a document. */
export async function fetchIsAccepted(job: Job, { number, head }: PullHead): Promise<boolean> {
  const { issue } = await readTrackedPull(job, { number });
  const by = getAcceptor(issue, number, head) ?? (await fetchApprover(await job.repository(), number, head));
  return by !== undefined;
}
