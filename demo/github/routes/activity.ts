import { Hono, type Context } from "hono";
import { pullsOf, type Comment, type IssueEvent, type Repo } from "../state/state.ts";
import { issueOf, page, reading, since, type Api } from "./request.ts";
import { nodeId, userView } from "../views/accounts.ts";
import { commentView, issueView, performerView } from "../views/issues.ts";
import { reviewCommentView } from "../views/pulls.ts";
import { apiUrlOf } from "../views/repos.ts";

function eventView(repo: Repo, { id, actor, event, createdAt, commit, details }: IssueEvent) {
  return {
    id,
    node_id: nodeId("E", id),
    url: `${apiUrlOf(repo)}/issues/events/${id}`,
    actor: userView(repo.site, actor),
    event,
    commit_id: commit ?? null,
    commit_url: commit ? `${apiUrlOf(repo)}/commits/${commit}` : null,
    created_at: createdAt,
    performed_via_github_app: performerView(repo, actor),
    ...details,
  };
}

/** Oldest first. `direction` counts only beside `sort`, and its default is then newest first. */
function chosen<T extends { comment: Comment }>(c: Context<Api>, all: T[]) {
  const { sort, direction } = c.req.query();
  const dated = all.map((each) => ({ ...each, updatedAt: each.comment.updatedAt }));
  const recent = since(c, dated).sort((a, b) => a.comment.id - b.comment.id);
  if (sort === "updated") recent.sort((a, b) => a.updatedAt.localeCompare(b.updatedAt));
  return page(c, sort && direction !== "asc" ? recent.reverse() : recent);
}

/** What happened across a whole repository. */
export const activity = new Hono<Api>();

activity.get("/issues/events", (c) => {
  const repo = reading(c, "issues");
  const events = page(c, repo.events.toReversed());
  return c.json(events.map((each) => ({ ...eventView(repo, each), issue: issueView(repo, each.issue) })));
});

activity.get("/issues/:number/events", (c) => {
  const { repo } = c.var;
  const issue = issueOf(c);
  const events = repo.events.filter((each) => each.issue === issue);
  return c.json(page(c, events).map((each) => eventView(repo, each)));
});

activity.get("/issues/comments", (c) => {
  const repo = reading(c, "issues");
  const all = repo.issues.flatMap((issue) => issue.comments.map((comment) => ({ issue, comment })));
  return c.json(chosen(c, all).map(({ issue, comment }) => commentView(repo, issue, comment)));
});

activity.get("/pulls/comments", (c) => {
  const repo = reading(c, "pull_requests");
  const all = pullsOf(repo).flatMap((pull) => pull.reviewComments.map((comment) => ({ pull, comment })));
  return c.json(chosen(c, all).map(({ pull, comment }) => reviewCommentView(repo, pull, comment)));
});
