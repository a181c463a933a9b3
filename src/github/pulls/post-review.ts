import { isOwnPost, withMarker } from "../issues/comments.ts";
import type { Repository } from "../repository.ts";
import { discardPendingReview } from "./answers.ts";
import { listReviews } from "./reviews.ts";

interface NewReview {
  topic: string;
  commit: string;
  text: string;
  comments: { path: string; line: number; body: string }[];
}

/** Posts a review that only comments, unless the App has posted one on the topic. Returns its id. */
export async function postReviewOnce(repository: Repository, pull: number, review: NewReview) {
  const { octokit, repoParams } = repository;
  const posted = (await listReviews(repository, pull)).find(isOwnPost(repository, review.topic));
  if (posted) return posted.id;
  await discardPendingReview(repository, pull);
  const { data } = await octokit.rest.pulls.createReview({
    ...repoParams,
    pull_number: pull,
    commit_id: review.commit,
    event: "COMMENT",
    body: withMarker(review.topic, review.text),
    comments: review.comments.map((comment) => ({ ...comment, side: "RIGHT" })),
  });
  return data.id;
}
