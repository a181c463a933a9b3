import { Hono, type Context } from "hono";
import { z } from "zod";
import {
  addComment,
  buildAnchor,
  deleteReviewComment,
  dismissReview,
  type NewComment,
  postAlone,
  startReview,
  submitReview,
} from "../changes/reviews.ts";
import { listPulls, type Pull } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { orThrow, validationError } from "../api-error.ts";
import {
  parseBody,
  bodyText,
  commentText,
  requireCommit,
  paginate,
  requirePull,
  filterSince,
  requireById,
  authorizeRead,
  authorizeWrite,
  roleUnlessAuthor,
} from "./request.ts";
import type { Api } from "./request.ts";
import { reviewAuthorView } from "../views/accounts.ts";
import { reviewCommentView, reviewView } from "../views/pulls.ts";

const inlineComment = z.object({
  body: commentText,
  path: z.string(),
  line: z.int("is required: the local GitHub places comments by line only"),
  start_line: z.int().optional(),
  side: z.enum(["LEFT", "RIGHT"]).default("RIGHT"),
});

const states = { APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED", COMMENT: "COMMENTED" } as const;

const eventSchema = z.enum(["APPROVE", "REQUEST_CHANGES", "COMMENT"]);

const newReview = z.object({
  event: eventSchema.optional(),
  body: bodyText.default(""),
  commit_id: z.string().optional(),
  comments: z.array(inlineComment).default([]),
});

const refuse = (message: string) => validationError("PullRequestReview", { message });

/** What is submitted, and the caller's own pending review. */
function listVisible(c: Context<Api>, { reviews, reviewComments, pendingReviews }: Pull) {
  const own = c.env.caller && pendingReviews.get(c.env.caller.user);
  return {
    reviews: own ? [...reviews, own.review] : reviews,
    comments: [...reviewComments, ...(own?.comments ?? [])],
  };
}

function requirePending(c: Context<Api>, pull: Pull) {
  const { user } = authorizeWrite(c, "pull_requests", "read");
  const review = requireById(c, listVisible(c, pull).reviews);
  const pending = pull.pendingReviews.get(user);
  if (pending?.review !== review) throw refuse("The review is not pending");
  return pending;
}

function checkVerdict(pull: Pull, user: User, event: z.output<typeof eventSchema>, isEmpty: boolean) {
  if (event !== "COMMENT" && user === pull.user)
    throw refuse("Can not approve or request changes on your own pull request");
  if (event !== "APPROVE" && isEmpty) throw refuse("A body or a comment is required");
}

function postComment(c: Context<Api>, pull: Pull, content: NewComment) {
  const { repo, user } = authorizeWrite(c, "pull_requests", "read");
  return c.json(reviewCommentView(repo, pull, postAlone(repo, user, pull, content)), 201);
}

function reply(c: Context<Api>, pull: Pull, id: number) {
  const parent = orThrow(pull.reviewComments.find((comment) => comment.id === id));
  const { body } = parseBody(c, inlineComment.pick({ body: true }));
  return postComment(c, pull, { body, anchor: parent.anchor, replyTo: parent.replyTo ?? parent.id });
}

export const reviews = new Hono<Api>();

reviews.get("/pulls/:number/reviews", (c) => {
  const pull = requirePull(c);
  return c.json(
    paginate(c, listVisible(c, pull).reviews).map((review) => ({
      ...reviewView(c.var.repo, pull, review),
      user: reviewAuthorView(c.env.github, review.user),
    })),
  );
});

reviews.post("/pulls/:number/reviews", (c) => {
  const pull = requirePull(c);
  const { repo, user } = authorizeWrite(c, "pull_requests", "read");
  const { event, body, commit_id, comments } = parseBody(c, newReview);
  if (event) checkVerdict(pull, user, event, !body && comments.length === 0);
  const commit = requireCommit(repo, commit_id ?? pull.head.sha);
  const inlineComments = comments.map((each) => ({
    body: each.body,
    anchor: buildAnchor(repo, pull, commit, each),
  }));
  const pending = startReview(repo, user, pull, { body, commit });
  for (const comment of inlineComments) addComment(repo, pending, comment);
  if (event) submitReview(repo, pull, pending, { state: states[event], body });
  return c.json(reviewView(repo, pull, pending.review));
});

reviews.post("/pulls/:number/reviews/:id/events", (c) => {
  const pull = requirePull(c);
  const pending = requirePending(c, pull);
  const { review, comments } = pending;
  const { event, body = review.body } = parseBody(
    c,
    z.object({ event: eventSchema, body: bodyText.optional() }),
  );
  checkVerdict(pull, review.user, event, !body && comments.length === 0);
  submitReview(c.var.repo, pull, pending, { state: states[event], body });
  return c.json(reviewView(c.var.repo, pull, review));
});

reviews.delete("/pulls/:number/reviews/:id", (c) => {
  const pull = requirePull(c);
  const { review } = requirePending(c, pull);
  pull.pendingReviews.delete(review.user);
  return c.json(reviewView(c.var.repo, pull, review));
});

reviews.get("/pulls/:number/reviews/:id", (c) => {
  const pull = requirePull(c);
  return c.json(reviewView(c.var.repo, pull, requireById(c, listVisible(c, pull).reviews)));
});

reviews.put("/pulls/:number/reviews/:id/dismissals", (c) => {
  const pull = requirePull(c);
  const { repo, user } = authorizeWrite(c, "pull_requests", "write");
  const review = requireById(c, pull.reviews);
  parseBody(c, z.object({ message: commentText }));
  if (review.state === "COMMENTED" || review.state === "DISMISSED") {
    const message = `Can not dismiss a ${review.state.toLowerCase()} pull request review`;
    throw validationError("PullRequestReview", { message });
  }
  dismissReview(repo, user, pull, review);
  return c.json(reviewView(repo, pull, review));
});

// This older route places comments by `position` alone: GitHub leaves the lines out.
reviews.get("/pulls/:number/reviews/:id/comments", (c) => {
  const pull = requirePull(c);
  const visible = listVisible(c, pull);
  const { id } = requireById(c, visible.reviews);
  const comments = paginate(
    c,
    visible.comments.filter(({ reviewId }) => reviewId === id),
  );
  const views = comments.map((comment) => Object.entries(reviewCommentView(c.var.repo, pull, comment)));
  return c.json(views.map((view) => Object.fromEntries(view.filter(([key]) => !/(line|side)$/.test(key)))));
});

reviews.get("/pulls/:number/comments", (c) => {
  const pull = requirePull(c);
  return c.json(
    paginate(c, filterSince(c, pull.reviewComments)).map((each) => reviewCommentView(c.var.repo, pull, each)),
  );
});

reviews.post("/pulls/:number/comments", (c) => {
  const { repo } = c.var;
  const pull = requirePull(c);
  const { in_reply_to } = parseBody(c, z.object({ in_reply_to: z.int().optional() }));
  if (in_reply_to !== undefined) return reply(c, pull, in_reply_to);
  const { body, commit_id, ...place } = parseBody(c, inlineComment.extend({ commit_id: z.string() }));
  return postComment(c, pull, {
    body,
    anchor: buildAnchor(repo, pull, requireCommit(repo, commit_id), place),
  });
});

reviews.post("/pulls/:number/comments/:id/replies", (c) =>
  reply(c, requirePull(c), Number(c.req.param("id"))),
);

reviews.delete("/pulls/comments/:id", (c) => {
  const pulls = listPulls(authorizeRead(c, "pull_requests"));
  const comment = requireById(
    c,
    pulls.flatMap((pull) => pull.reviewComments),
  );
  const { repo, user } = authorizeWrite(c, "pull_requests", roleUnlessAuthor(c, comment, "write"));
  const pull = orThrow(pulls.find(({ reviewComments }) => reviewComments.includes(comment)));
  deleteReviewComment(repo, user, pull, comment);
  return c.body(null, 204);
});
