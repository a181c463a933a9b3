import { z } from "zod";
import { shouldBeDraft } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { fetchPull, markReady } from "../../github/pulls/pulls.ts";
import { requestReviews } from "../../github/pulls/reviewers.ts";
import { listWritersReviews } from "../../github/pulls/reviews.ts";
import { assignAndLabel } from "../../github/pulls/triage.ts";
import { reviewersUnasked } from "../../threads/wording/reviewers.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob, Job } from "../job.ts";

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

const withSettings = (config: RepositoryConfig, settings: Partial<RepositoryConfig["pull-requests"]>) => ({
  ...config,
  "pull-requests": { ...config["pull-requests"], ...settings },
});

/** Like `triagePull`, but a PR that an agent is to review first gets only its labels. */
export function triageThreadsPull(job: IssueJob, number: number) {
  const { firstReview, askedBy } = job.thread;
  const config = withSettings(job.issue.config, firstReview ? { assign: false, reviewers: [] } : {});
  return triagePull(job, number, config, askedBy);
}

/** Gives a PR the assignee and the reviewers that had to wait for its first review, and ends its time as a draft. */
export const askPeopleEffect = issueEffect<"ask-people">({
  key: ({ thread }) => thread,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  async run(job) {
    const { config } = job.issue;
    const { id, pull, askedBy, checks } = job.thread;
    if (pull?.state !== "open") return;
    const { number } = pull;
    const repository = await job.repository();
    const isMarkedReady = pull.isDraftByCoppice && checks.verdict && !shouldBeDraft(checks.verdict);
    const shown = isMarkedReady && (await fetchPull(repository, number));
    if (shown && shown.draft) await markReady(repository, shown);
    const approvals = await listWritersReviews(repository, number, "APPROVED");
    const reviewers = config["pull-requests"].reviewers.filter((name) =>
      approvals.every(({ author }) => author.toLowerCase() !== name.replace(/^@/, "").toLowerCase()),
    );
    const say = await triagePull(job, number, withSettings(config, { labels: [], reviewers }), askedBy);
    await job.dispatch({ type: "triaged", thread: id, say, isMarkedReady });
  },
  giveUp: "silently",
});
