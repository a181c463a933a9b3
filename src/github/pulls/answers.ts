import { hasGraphqlError, ignoreStatus, isPermanent } from "../errors.ts";
import { isOwnPost, withMarker } from "../issues/comments.ts";
import type { Repository } from "../repository.ts";
import { fetchThreadStates, listReviews } from "./reviews.ts";

// A reply over REST is a review of its own, and so a notification. Only GraphQL can add replies to a pending review.
const REPLY = `mutation ($review: ID!, $thread: ID!, $body: String!) {
  addPullRequestReviewThreadReply(
    input: { pullRequestReviewId: $review, pullRequestReviewThreadId: $thread, body: $body }
  ) { comment { id } }
}`;

/** The topic of each reply begins with this. */
export const ANSWER_TOPIC = "answer";

interface Reply {
  /** The id of the first comment of its thread. */
  to: number;
  body: string;
}

const isOwnPending =
  ({ app }: Repository) =>
  ({ user, state }: { user: { login: string } | null; state: string }) =>
    user?.login === app.login && state === "PENDING";

/** While the App has a pending review on a PR, GitHub takes no other review or reply from it there. */
export async function discardPendingReview(repository: Repository, number: number): Promise<void> {
  const { octokit, repoParams } = repository;
  const pending = (await listReviews(repository, number)).find(isOwnPending(repository));
  if (!pending) return;
  const review = { ...repoParams, pull_number: number, review_id: pending.id };
  await ignoreStatus([404, 422], octokit.rest.pulls.deletePendingReview(review));
}

/**
 * Posts replies as one review, unless one on the topic is there. After an interruption it goes on with its pending
 * review. `formatBody` gets the replies whose threads took none. False if GitHub refuses the review.
 */
export async function postReplies<One extends Reply>(
  repository: Repository,
  number: number,
  {
    topic,
    replies,
    formatBody,
  }: { topic: string; replies: One[]; formatBody(this: void, left: One[]): string },
): Promise<boolean> {
  const { octokit, repoParams } = repository;
  const { pulls } = octokit.rest;
  const pull = { ...repoParams, pull_number: number };
  const reviews = await listReviews(repository, number);
  const begun = reviews.find(isOwnPost(repository, topic));
  if (begun && begun.state !== "PENDING") return true;
  if (!begun && replies.length === 0) return false;
  if (!begun && reviews.some(isOwnPending(repository))) await discardPendingReview(repository, number);
  try {
    const threads = await fetchThreadStates(repository, number);
    const review = begun ?? (await pulls.createReview({ ...pull, body: withMarker(topic, "") })).data;
    const pending = { ...pull, review_id: review.id };
    const added = begun
      ? await octokit.paginate(pulls.listCommentsForReview, { ...pending, per_page: 100 })
      : [];
    const left = [];
    for (const reply of replies) {
      const replyTopic = `${ANSWER_TOPIC} ${reply.to}`;
      if (added.some(isOwnPost(repository, replyTopic))) continue;
      const thread = threads.find(({ id }) => id === reply.to)?.node;
      const body = withMarker(replyTopic, reply.body);
      if (!thread || !(await addReply(repository, { review: review.node_id, thread, body })))
        left.push(reply);
    }
    await pulls.submitReview({ ...pending, event: "COMMENT", body: withMarker(topic, formatBody(left)) });
    return true;
  } catch (error) {
    if (!isPermanent(error)) throw error;
    await discardPendingReview(repository, number);
    return false;
  }
}

/** False if the thread takes no reply, as when it has just been deleted. */
async function addReply({ octokit }: Repository, reply: { review: string; thread: string; body: string }) {
  try {
    await octokit.graphql(REPLY, reply);
    return true;
  } catch (error) {
    if (hasGraphqlError(["NOT_FOUND", "UNPROCESSABLE"], error)) return false;
    throw error;
  }
}
