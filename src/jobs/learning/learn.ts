import { listReviews } from "../../github/pulls/reviews.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import type { IssueJob } from "../job.ts";
import { isOnPull } from "./discussion.ts";

/** The address of the comment or the review that holds the command. */
async function fetchSource(job: IssueJob, { comment, replyTo }: EffectOf<"learn">): Promise<string> {
  const repository = await job.repository();
  const home = repository.cloneUrl.replace(/\.git$/, "");
  const page = `${home}/${isOnPull(job.issue, replyTo) ? "pull" : "issues"}/${replyTo.number}`;
  if (!comment) return page;
  if (comment.kind !== "review")
    return `${page}#${comment.kind === "comment" ? "issuecomment-" : "discussion_r"}${comment.id}`;
  const review = (await listReviews(repository, replyTo.number)).find((one) => one.node_id === comment.node);
  return review ? `${page}#pullrequestreview-${review.id}` : page;
}

/** Passes a rule on to the repository's document, which has the PR of rules. */
export const learnEffect = issueEffect<"learn">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  async run(job, request) {
    const { id, by, replyTo, comment, rule } = request;
    const source = await fetchSource(job, request);
    const proposed = { id, by, replyTo, comment, issue: job.issue.key.number, rule, source };
    await job.dispatchToRepository({ type: "rule-proposed", proposed }, `learn-${id}`);
  },
  giveUp: (job, error, { replyTo }) => replyWithFailure(job, replyTo, error, "add the rule"),
});
