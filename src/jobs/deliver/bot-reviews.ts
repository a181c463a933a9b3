import { isListed } from "../../config/schema/review-bots.ts";
import type { Repository } from "../../github/repository.ts";
import { byWriters } from "../../github/people.ts";
import { listReviews, resolvedThreads, reviewThreads } from "../../github/pulls/reviews.ts";
import { headForFindings } from "../../threads/issue/review-bots.ts";
import { evidenceOfBots } from "../../threads/wording/prompts/review-bots.ts";
import type { Job } from "../job.ts";
import { issueEffect } from "../effect.ts";

/** Looks for what the listed bots have found on the thread's head. */
async function botReviews(job: Job): Promise<void> {
  const { id, pull } = job.thread;
  const head = headForFindings(job.issue, job.thread);
  if (!head || !pull) return;
  const bots = job.issue.config["review-bots"];
  const evidence = await botFindings(await job.repository(), pull.number, bots, head);
  if (!evidence) return;
  // A push whose webhook is still on its way makes these stale.
  await job.refresh();
  await job.dispatch({ type: "bots-found", thread: id, head, evidence });
}

/**
 * The bots' unresolved inline comments and standing requests for changes. With `head`, only those made on that
 * commit, and none of a bot that has approved since.
 */
export async function botFindings(
  repository: Repository,
  pull: number,
  bots: string[],
  head?: string,
): Promise<string> {
  if (bots.length === 0) return "";
  const all = (await listReviews(repository, pull)).flatMap(({ id, user, state, body, commit_id: commit }) =>
    user && user.login !== repository.app.login && isListed(bots, user)
      ? { id, author: user.login, state, body, commit }
      : [],
  );
  const verdictsFrom = ({ id, author }: (typeof all)[number]) =>
    all.filter((other) => other.author === author && other.id >= id && other.state !== "COMMENTED");
  const reviews = all.filter(
    (review) =>
      review.state !== "DISMISSED" &&
      (!head || (review.commit === head && verdictsFrom(review).every(({ state }) => state !== "APPROVED"))),
  );
  if (reviews.length === 0) return "";

  // A comment is known by its review, since some bots sign the two with different logins.
  const isIn = (some: typeof all, comment?: { review: number | null }) =>
    some.some(({ id }) => id === comment?.review);
  const begun = (await reviewThreads(repository, pull)).filter(({ comments }) => isIn(reviews, comments[0]));
  const resolved = begun.length > 0 ? await resolvedThreads(repository, pull) : new Set();
  const open = begun.filter(({ id }) => !resolved.has(id));
  const answers = await byWriters(
    repository,
    open.flatMap(({ comments }) => comments),
  );
  const has = (threads: typeof open, { id }: { id: number }) =>
    threads.some(({ comments }) => comments[0]?.review === id);
  const stands = (review: (typeof all)[number]) =>
    review.state === "CHANGES_REQUESTED" && review.body !== "" && verdictsFrom(review).length === 1;
  return evidenceOfBots(
    reviews.filter((review) => (has(begun, review) ? has(open, review) : stands(review))),
    open.map((thread) => ({
      ...thread,
      comments: thread.comments.filter((comment) => isIn(all, comment) || answers.includes(comment)),
    })),
  );
}

export const botReviewsEffect = issueEffect<"bot-reviews">({
  key: ({ thread }) => thread,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "drop",
  run: botReviews,
  giveUp: "silently",
});
