import { isReviewBot } from "../../config/schema/review-bots.ts";
import { listReviews, listReviewThreads } from "../../github/pulls/reviews.ts";
import type { Repository } from "../../github/repository.ts";
import { toInlineComments } from "../../threads/answers/rules.ts";
import { getHeadAwaitingFindings } from "../../threads/issue/fixes.ts";
import { formatBotReviews } from "../../threads/wording/prompts/supporting-text.ts";
import { issueEffect } from "../effect.ts";
import { fetchUnresolved } from "../prompt/open-reviews.ts";

/**
 * The bots' unresolved inline comments and open requests for changes. With `head`, only those made on that commit by
 * a bot that has not approved since.
 */
export async function fetchBotFindings(repository: Repository, pull: number, bots: string[], head?: string) {
  if (bots.length === 0) return undefined;
  const all = (await listReviews(repository, pull)).flatMap(({ id, user, state, body, commit_id: commit }) =>
    user && user.login !== repository.app.login && isReviewBot(bots, user)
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
  if (reviews.length === 0) return undefined;

  // A comment is matched by its review, since some bots use different logins for the two.
  const isIn = (some: typeof all, comment?: { review: number | null }) =>
    some.some(({ id }) => id === comment?.review);
  const botThreads = (await listReviewThreads(repository, pull)).filter(({ comments }) =>
    isIn(reviews, comments[0]),
  );
  const { open, trusted } = await fetchUnresolved(repository, pull, botThreads);
  const has = (threads: typeof open, { id }: { id: number }) =>
    threads.some(({ comments }) => comments[0]?.review === id);
  const stillRequestsChanges = (review: (typeof all)[number]) =>
    review.state === "CHANGES_REQUESTED" && review.body !== "" && verdictsFrom(review).length === 1;
  const standing = reviews.filter((review) =>
    has(botThreads, review) ? has(open, review) : stillRequestsChanges(review),
  );
  const text = formatBotReviews(
    standing,
    open.map((thread) => ({
      ...thread,
      comments: thread.comments.filter((comment) => isIn(all, comment) || trusted.has(comment)),
    })),
  );
  const authors = [...new Set(standing.map(({ author }) => author))];
  return text ? { text, authors, inlineComments: toInlineComments(pull, open) } : undefined;
}

/** Looks for findings of the configured review bots on the thread's head. */
export const botReviewsEffect = issueEffect<"bot-reviews">({
  key: ({ thread }) => thread,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job) {
    const { id, pull } = job.thread;
    const head = getHeadAwaitingFindings(job.issue, job.thread);
    if (!head || !pull) return;
    const bots = job.issue.config["review-bots"];
    const found = await fetchBotFindings(await job.repository(), pull.number, bots, head);
    if (!found) return;
    const { text: supportingText, inlineComments } = found;
    // There may be a newer head whose webhook has not arrived.
    await job.refresh();
    await job.dispatch({
      type: "bots-found",
      thread: id,
      head,
      bots: found.authors,
      supportingText,
      inlineComments,
    });
  },
  giveUp: "silently",
});
