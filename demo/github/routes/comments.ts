import { Hono, type Context } from "hono";
import { z } from "zod";
import { announce, announcedIssue } from "../webhooks/emit.ts";
import { react } from "../changes/reactions.ts";
import {
  newPost,
  pullsOf,
  timestamp,
  type Comment,
  type Issue,
  type Repo,
  type User,
} from "../state/state.ts";
import { found } from "../api-error.ts";
import {
  bodyOf,
  commentText,
  issueOf,
  page,
  reading,
  scopeOf,
  since,
  unlessAuthor,
  withId,
} from "./request.ts";
import { writing, type Api } from "./request.ts";
import { commentView, reactionKinds, reactionView } from "../views/issues.ts";

const wording = z.object({ body: commentText });

function commentOf(c: Context<Api>) {
  const { issues } = c.var.repo;
  const comment = withId(
    c,
    issues.flatMap((issue) => issue.comments),
  );
  const issue = found(issues.find((each) => each.comments.includes(comment)));
  reading(c, scopeOf(issue));
  return { issue, comment };
}

function reactionTarget(c: Context<Api>) {
  if (c.req.param("kind") === "issues") {
    const { issue, comment } = commentOf(c);
    return { post: comment, scope: scopeOf(issue) };
  }
  const inline = pullsOf(reading(c, "pull_requests")).flatMap((pull) => pull.reviewComments);
  return { post: withId(c, inline), scope: "pull_requests" as const };
}

function announceComment(repo: Repo, user: User, issue: Issue, comment: Comment, details: object) {
  issue.updatedAt = timestamp();
  const subject = { issue: announcedIssue(repo, issue), comment: commentView(repo, issue, comment) };
  announce(repo, user, "issue_comment", { ...details, ...subject });
}

export const comments = new Hono<Api>();

comments.get("/issues/:number{[0-9]+}/comments", (c) => {
  const issue = issueOf(c);
  return c.json(page(c, since(c, issue.comments)).map((each) => commentView(c.var.repo, issue, each)));
});

comments.post("/issues/:number/comments", (c) => {
  const issue = issueOf(c);
  const { repo, user } = writing(c, scopeOf(issue), "read");
  const comment = { ...newPost(repo.site, user), ...bodyOf(c, wording) };
  issue.comments.push(comment);
  announceComment(repo, user, issue, comment, { action: "created" });
  return c.json(commentView(repo, issue, comment), 201);
});

comments.get("/issues/comments/:id", (c) => {
  const { issue, comment } = commentOf(c);
  return c.json(commentView(c.var.repo, issue, comment));
});

comments.patch("/issues/comments/:id", (c) => {
  const { issue, comment } = commentOf(c);
  const { repo, user } = writing(c, scopeOf(issue), unlessAuthor(c, comment, "write"));
  const from = comment.body;
  comment.body = bodyOf(c, wording).body;
  if (comment.body !== from) {
    comment.updatedAt = timestamp();
    announceComment(repo, user, issue, comment, { action: "edited", changes: { body: { from } } });
  }
  return c.json(commentView(repo, issue, comment));
});

comments.delete("/issues/comments/:id", (c) => {
  const { issue, comment } = commentOf(c);
  const { repo, user } = writing(c, scopeOf(issue), unlessAuthor(c, comment, "write"));
  issue.comments = issue.comments.filter((each) => each !== comment);
  announceComment(repo, user, issue, comment, { action: "deleted" });
  return c.body(null, 204);
});

const reactions = "/:kind{(?:issues|pulls)}/comments/:id/reactions";

comments.get(reactions, (c) => {
  const wanted = c.req.query("content");
  const matching = reactionTarget(c).post.reactions.filter(({ content }) => !wanted || content === wanted);
  return c.json(page(c, matching).map((each) => reactionView(c.var.repo, each)));
});

comments.post(reactions, (c) => {
  const { post, scope } = reactionTarget(c);
  const { repo, user } = writing(c, scope, "read");
  const { content } = bodyOf(c, z.object({ content: z.enum(reactionKinds) }));
  const { reaction, created } = react(repo, user, post, content);
  return c.json(reactionView(repo, reaction), created ? 201 : 200);
});
