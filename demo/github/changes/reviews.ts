import { listPullFiles, locateLine } from "../git/diff.ts";
import { newPost, timestamp } from "../state/state.ts";
import type { Pull, Repo } from "../state/state.ts";
import { getTargetBranch } from "../state/merges.ts";
import type { Anchor, Review, ReviewComment } from "../state/posts.ts";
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

/** Every inline comment belongs to a review: a lone comment or a reply gets one with no body. */
export function submitReview(
  repo: Repo,
  user: User,
  pull: Pull,
  summary: Pick<Review, "state" | "body" | "commit">,
  inlineComments: Pick<ReviewComment, "body" | "anchor" | "replyTo">[],
) {
  const diff = summary.state === "APPROVED" ? identifyDiff(repo, pull, summary.commit) : undefined;
  const review = { ...newPost(repo.github, user), ...summary, diff };
  const comments = inlineComments.map((comment) => ({
    ...newPost(repo.github, user),
    ...comment,
    reviewId: review.id,
  }));
  pull.reviews.push(review);
  pull.reviewComments.push(...comments);
  emitReviewEvent(repo, user, pull, review, "submitted");
  const pull_request = listedPullView(repo, pull);
  for (const each of comments) {
    const comment = reviewCommentView(repo, pull, each);
    emitWebhook(repo, user, "pull_request_review_comment", { action: "created", comment, pull_request });
  }
  return { review, comments };
}
