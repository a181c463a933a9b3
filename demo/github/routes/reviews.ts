import { Hono, type Context } from "hono";
import { z } from "zod";
import { buildAnchor, dismissReview, submitReview } from "../changes/reviews.ts";
import type { Pull } from "../state/state.ts";
import type { ReviewComment } from "../state/posts.ts";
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
  authorizeWrite,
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

const newReview = z.object({
  event: z.enum(
    ["APPROVE", "REQUEST_CHANGES", "COMMENT"],
    "is required: the local GitHub has no pending reviews",
  ),
  body: bodyText.default(""),
  commit_id: z.string().optional(),
  comments: z.array(inlineComment).default([]),
});

function postAlone(c: Context<Api>, pull: Pull, comment: Pick<ReviewComment, "body" | "anchor" | "replyTo">) {
  const { repo, user } = authorizeWrite(c, "pull_requests", "read");
  const summary = { state: states.COMMENT, body: "", commit: pull.head.sha };
  const { comments } = submitReview(repo, user, pull, summary, [comment]);
  return c.json(reviewCommentView(repo, pull, orThrow(comments[0])), 201);
}

function reply(c: Context<Api>, pull: Pull, id: number) {
  const parent = orThrow(pull.reviewComments.find((comment) => comment.id === id));
  const { body } = parseBody(c, inlineComment.pick({ body: true }));
  return postAlone(c, pull, { body, anchor: parent.anchor, replyTo: parent.replyTo ?? parent.id });
}

export const reviews = new Hono<Api>();

reviews.get("/pulls/:number/reviews", (c) => {
  const pull = requirePull(c);
  return c.json(
    paginate(c, pull.reviews).map((review) => ({
      ...reviewView(c.var.repo, pull, review),
      user: reviewAuthorView(c.env.github, review.user),
    })),
  );
});

reviews.post("/pulls/:number/reviews", (c) => {
  const pull = requirePull(c);
  const { repo, user } = authorizeWrite(c, "pull_requests", "read");
  const { event, body, commit_id, comments } = parseBody(c, newReview);
  const refuse = (message: string) => validationError("PullRequestReview", { message });
  if (event !== "COMMENT" && user === pull.user)
    throw refuse("Can not approve or request changes on your own pull request");
  if (event !== "APPROVE" && !body && comments.length === 0) throw refuse("A body or a comment is required");
  const commit = requireCommit(repo, commit_id ?? pull.head.sha);
  const inlineComments = comments.map((each) => ({
    body: each.body,
    anchor: buildAnchor(repo, pull, commit, each),
  }));
  const { review } = submitReview(repo, user, pull, { state: states[event], body, commit }, inlineComments);
  return c.json(reviewView(repo, pull, review));
});

reviews.get("/pulls/:number/reviews/:id", (c) => {
  const pull = requirePull(c);
  return c.json(reviewView(c.var.repo, pull, requireById(c, pull.reviews)));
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
  const { id } = requireById(c, pull.reviews);
  const comments = paginate(
    c,
    pull.reviewComments.filter(({ reviewId }) => reviewId === id),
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
  return postAlone(c, pull, { body, anchor: buildAnchor(repo, pull, requireCommit(repo, commit_id), place) });
});

reviews.post("/pulls/:number/comments/:id/replies", (c) =>
  reply(c, requirePull(c), Number(c.req.param("id"))),
);
