import { z } from "zod";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { requestReviews } from "../../github/pulls/reviewers.ts";
import { assignAndLabel } from "../../github/pulls/triage.ts";
import { reviewersUnasked } from "../../threads/wording/reviewers.ts";
import type { Job } from "../job.ts";

const QUIET_SECONDS = 7 * 24 * 3600;

/** Gives a new PR its assignee, labels and reviewers. Returns what to say on it. It is safe to repeat. */
export async function triagePull(job: Job, number: number, config: RepositoryConfig, askedBy: string) {
  const repository = await job.repository();
  const settings = config["pull-requests"];
  await assignAndLabel(repository, number, settings, askedBy);
  const unasked = await requestReviews(repository, number, settings.reviewers);
  if (unasked.length === 0) return undefined;
  job.log.warn({ pull: number, unasked }, "Could not ask some reviewers");

  // The same fault would be on every PR. The number is kept so that another try for this PR still reports it.
  const key = `unasked:${repository.id}:${unasked.map(({ name, cause }) => `${name}=${cause}`).join()}`;
  const saidOn = await job.engine.cache.get(key, z.number());
  if (saidOn !== undefined && saidOn !== number) return undefined;
  await job.engine.cache.set(key, number, QUIET_SECONDS);
  return reviewersUnasked(config, unasked);
}
