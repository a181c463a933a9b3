import { listPullFiles, locateLine } from "../git/diff.ts";
import { newPost, timestamp } from "../state/state.ts";
import type { Pull, Repo } from "../state/state.ts";
import { getTargetBranch } from "../state/merges.ts";
import type { Anchor, PendingReview, Review, ReviewComment } from "../state/posts.ts";
import type { User } from "../state/accounts.ts";
import { listReviewRules, listRules } from "../rules/branch-rules.ts";
import { identifyDiff } from "../rules/reviews.ts";
import { validationError } from "../api-error.ts";
import { listedPullView, reviewCommentView, reviewView } from "../views/pulls.ts";
import { emitWebhook } from "../webhooks/emit.ts";

interface LineRange {
  path: string;
  side: Anchor["side"];
  line: number;
  start_line?: number;
}

/** A comment can only be on lines that the pull request's diff shows. */
export function buildAnchor(
  repo: Repo,
  pull: Pull,
  commit: string,
  { path, side, line, start_line }: LineRange,
): Anchor {
  const refuse = (field: string) =>
    validationError("PullRequestReviewComment", { field, message: `${field} must be part of the diff` });
  const patch = listPullFiles(repo, pull, commit).find(({ filename }) => filename === path)?.patch;
  if (!patch) throw refuse("path");
  const located = locateLine(patch, side, line);
  if (!located) throw refuse("line");
  if (start_line !== undefined && (start_line >= line || !locateLine(patch, side, start_line))) {
    throw refuse("start_line");
  }
  return { commit, path, side, line, startLine: start_line ?? null, ...located };
}

/** Unlike the REST API, the webhook has the state in lower case, and null for no body. */
function emitReviewEvent(repo: Repo, user: User, pull: Pull, review: Review, action: string) {
  pull.updatedAt = timestamp();
  emitWebhook(repo, user, "pull_request_review", {
    action,
    review: {
      ...reviewView(repo, pull, review),
      state: review.state.toLowerCase(),
      body: review.body || null,
    },
    pull_request: listedPullView(repo, pull),
  });
}

export function dismissReview(repo: Repo, user: User, pull: Pull, review: Review) {
  review.state = "DISMISSED";
  emitReviewEvent(repo, user, pull, review, "dismissed");
}

/** Call it when `user` has moved the PR's head, or given it another base. */
export function dismissStaleApprovals(repo: Repo, user: User, pull: Pull) {
  const rules = listReviewRules(listRules(repo, getTargetBranch(repo, pull)));
  if (!rules.some((rule) => rule.dismiss_stale_reviews_on_push)) return;
  for (const review of pull.reviews)
    if (review.state === "APPROVED" && review.diff !== identifyDiff(repo, pull))
      dismissReview(repo, user, pull, review);
}

export type NewComment = Pick<ReviewComment, "body" | "anchor" | "replyTo">;

/** Every review begins as a pending one, so a user who has one can post no other review, comment or reply. */
export function startReview(repo: Repo, user: User, pull: Pull, summary: Pick<Review, "body" | "commit">) {
  if (pull.pendingReviews.has(user)) {
    const message = "User can only have one pending review per pull request";
    throw validationError("PullRequestReview", { field: "user_id", message });
  }
  const review: Review = { ...newPost(repo.github, user), ...summary, state: "PENDING" };
  const pending: PendingReview = { review, comments: [] };
  pull.pendingReviews.set(user, pending);
  return pending;
}

export function addComment(repo: Repo, { review, comments }: PendingReview, content: NewComment) {
  const comment = { ...newPost(repo.github, review.user), ...content, reviewId: review.id };
  comments.push(comment);
  return comment;
}

/** Only now do others see the review and its comments, and hear of them. */
export function submitReview(
  repo: Repo,
  pull: Pull,
  { review, comments }: PendingReview,
  summary: Pick<Review, "state" | "body">,
) {
  const { user } = review;
  const diff = summary.state === "APPROVED" ? identifyDiff(repo, pull, review.commit) : undefined;
  Object.assign(review, summary, { diff, createdAt: timestamp() });
  pull.pendingReviews.delete(user);
  pull.reviews.push(review);
  pull.reviewComments.push(...comments);
  emitReviewEvent(repo, user, pull, review, "submitted");
  const pull_request = listedPullView(repo, pull);
  for (const each of comments) {
    each.updatedAt = review.createdAt;
    const comment = reviewCommentView(repo, pull, each);
    emitWebhook(repo, user, "pull_request_review_comment", { action: "created", comment, pull_request });
  }
}

/** Every inline comment belongs to a review: a lone comment or a reply gets one with no body. */
export function postAlone(repo: Repo, user: User, pull: Pull, content: NewComment) {
  const pending = startReview(repo, user, pull, { body: "", commit: pull.head.sha });
  const comment = addComment(repo, pending, content);
  submitReview(repo, pull, pending, { state: "COMMENTED", body: "" });
  return comment;
}

/** The first reply to a deleted comment takes its place. */
export function deleteReviewComment(repo: Repo, user: User, pull: Pull, deleted: ReviewComment) {
  pull.reviewComments = pull.reviewComments.filter((each) => each !== deleted);
  const [first, ...rest] = pull.reviewComments.filter(({ replyTo }) => replyTo === deleted.id);
  if (first) first.replyTo = undefined;
  for (const reply of rest) reply.replyTo = first?.id;
  emitWebhook(repo, user, "pull_request_review_comment", {
    action: "deleted",
    comment: reviewCommentView(repo, pull, deleted),
    pull_request: listedPullView(repo, pull),
  });
}
