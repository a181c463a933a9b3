import { Hono, type Context } from "hono";
import { z } from "zod";
import { emitWebhook, webhookIssueView } from "../webhooks/emit.ts";
import { react } from "../changes/reactions.ts";
import { newPost, listPulls, timestamp, type Issue, type Repo } from "../state/state.ts";
import type { Comment } from "../state/posts.ts";
import type { User } from "../state/accounts.ts";
import { hasRole } from "../rules/access.ts";
import { ApiError, orThrow } from "../api-error.ts";
import {
  parseBody,
  commentText,
  requireIssue,
  paginate,
  authorizeRead,
  getScope,
  filterSince,
  roleUnlessAuthor,
  requireById,
} from "./request.ts";
import { authorizeWrite, type Api } from "./request.ts";
import { commentView, reactionKinds, reactionView } from "../views/issues.ts";

const commentBody = z.object({ body: commentText });

function requireComment(c: Context<Api>) {
  const { issues } = c.var.repo;
  const comment = requireById(
    c,
    issues.flatMap((issue) => issue.comments),
  );
  const issue = orThrow(issues.find((each) => each.comments.includes(comment)));
  authorizeRead(c, getScope(issue));
  return { issue, comment };
}

function reactionTarget(c: Context<Api>) {
  if (c.req.param("kind") === "issues") {
    const { issue, comment } = requireComment(c);
    return { post: comment, scope: getScope(issue) };
  }
  const inline = listPulls(authorizeRead(c, "pull_requests")).flatMap((pull) => pull.reviewComments);
  return { post: requireById(c, inline), scope: "pull_requests" as const };
}

function emitCommentEvent(repo: Repo, user: User, issue: Issue, comment: Comment, details: object) {
  issue.updatedAt = timestamp();
  const subject = { issue: webhookIssueView(repo, issue), comment: commentView(repo, issue, comment) };
  emitWebhook(repo, user, "issue_comment", { ...details, ...subject });
}

export const comments = new Hono<Api>();

comments.get("/issues/:number{[0-9]+}/comments", (c) => {
  const issue = requireIssue(c);
  return c.json(
    paginate(c, filterSince(c, issue.comments)).map((each) => commentView(c.var.repo, issue, each)),
  );
});

comments.post("/issues/:number/comments", (c) => {
  const issue = requireIssue(c);
  const { repo, user } = authorizeWrite(c, getScope(issue), "read");
  // An App is no collaborator.
  if (issue.locked && (user.type === "Bot" || !hasRole(repo, user, "write")))
    throw new ApiError(403, "Unable to create comment because issue is locked.");
  const comment = { ...newPost(repo.github, user), ...parseBody(c, commentBody) };
  issue.comments.push(comment);
  emitCommentEvent(repo, user, issue, comment, { action: "created" });
  return c.json(commentView(repo, issue, comment), 201);
});

comments.get("/issues/comments/:id", (c) => {
  const { issue, comment } = requireComment(c);
  return c.json(commentView(c.var.repo, issue, comment));
});

comments.patch("/issues/comments/:id", (c) => {
  const { issue, comment } = requireComment(c);
  const { repo, user } = authorizeWrite(c, getScope(issue), roleUnlessAuthor(c, comment, "write"));
  const from = comment.body;
  comment.body = parseBody(c, commentBody).body;
  if (comment.body !== from) {
    comment.updatedAt = timestamp();
    emitCommentEvent(repo, user, issue, comment, { action: "edited", changes: { body: { from } } });
  }
  return c.json(commentView(repo, issue, comment));
});

comments.delete("/issues/comments/:id", (c) => {
  const { issue, comment } = requireComment(c);
  const { repo, user } = authorizeWrite(c, getScope(issue), roleUnlessAuthor(c, comment, "write"));
  issue.comments = issue.comments.filter((each) => each !== comment);
  emitCommentEvent(repo, user, issue, comment, { action: "deleted" });
  return c.body(null, 204);
});

const reactions = "/:kind{(?:issues|pulls)}/comments/:id/reactions";

comments.get(reactions, (c) => {
  const wanted = c.req.query("content");
  const matching = reactionTarget(c).post.reactions.filter(({ content }) => !wanted || content === wanted);
  return c.json(paginate(c, matching).map((each) => reactionView(c.var.repo, each)));
});

comments.post(reactions, (c) => {
  const { post, scope } = reactionTarget(c);
  const { repo, user } = authorizeWrite(c, scope, "read");
  const { content } = parseBody(c, z.object({ content: z.enum(reactionKinds) }));
  const { reaction, created } = react(repo, user, post, content);
  return c.json(reactionView(repo, reaction), created ? 201 : 200);
});
