import { Hono, type Context } from "hono";
import { listPulls, type IssueEvent, type Push, type Repo } from "../state/state.ts";
import { toBranchName } from "../git/refs.ts";
import { ZERO_SHA } from "../git/refs.ts";
import type { Comment } from "../state/posts.ts";
import { requireIssue, paginate, authorizeRead, filterSince, type Api } from "./request.ts";
import { nodeId, userView } from "../views/accounts.ts";
import { commentView, issueView, viaAppView } from "../views/issues.ts";
import { reviewCommentView } from "../views/pulls.ts";
import { repoApiUrl } from "../views/repos.ts";

function eventView(repo: Repo, { id, actor, event, createdAt, commit, details }: IssueEvent) {
  return {
    id,
    node_id: nodeId("E", id),
    url: `${repoApiUrl(repo)}/issues/events/${id}`,
    actor: userView(repo.github, actor),
    event,
    commit_id: commit ?? null,
    commit_url: commit ? `${repoApiUrl(repo)}/commits/${commit}` : null,
    created_at: createdAt,
    performed_via_github_app: viaAppView(repo, actor),
    ...details,
  };
}

/** Oldest first. `direction` counts only beside `sort`, and its default is then newest first. */
function selectComments<T extends { comment: Comment }>(c: Context<Api>, all: T[]) {
  const { sort, direction } = c.req.query();
  const dated = all.map((each) => ({ ...each, updatedAt: each.comment.updatedAt }));
  const recent = filterSince(c, dated).sort((a, b) => a.comment.id - b.comment.id);
  if (sort === "updated") recent.sort((a, b) => a.updatedAt.localeCompare(b.updatedAt));
  return paginate(c, sort && direction !== "asc" ? recent.reverse() : recent);
}

/** What happened across a whole repository. */
export const activity = new Hono<Api>();

activity.get("/issues/events", (c) => {
  const repo = authorizeRead(c, "issues");
  const events = paginate(c, repo.events.toReversed());
  return c.json(events.map((each) => ({ ...eventView(repo, each), issue: issueView(repo, each.issue) })));
});

activity.get("/issues/:number/events", (c) => {
  const { repo } = c.var;
  const issue = requireIssue(c);
  const events = repo.events.filter((each) => each.issue === issue);
  return c.json(paginate(c, events).map((each) => eventView(repo, each)));
});

activity.get("/issues/comments", (c) => {
  const repo = authorizeRead(c, "issues");
  const all = repo.issues.flatMap((issue) => issue.comments.map((comment) => ({ issue, comment })));
  return c.json(selectComments(c, all).map(({ issue, comment }) => commentView(repo, issue, comment)));
});

activity.get("/pulls/comments", (c) => {
  const repo = authorizeRead(c, "pull_requests");
  const all = listPulls(repo).flatMap((pull) => pull.reviewComments.map((comment) => ({ pull, comment })));
  return c.json(selectComments(c, all).map(({ pull, comment }) => reviewCommentView(repo, pull, comment)));
});

function getActivityType({ before, after, forced }: Push) {
  if (before === ZERO_SHA) return "branch_creation";
  if (after === ZERO_SHA) return "branch_deletion";
  return forced ? "force_push" : "push";
}

activity.get("/activity", (c) => {
  const repo = authorizeRead(c, "contents");
  const { ref, activity_type: type } = c.req.query();
  const pushes = repo.pushes
    .filter((push) => toBranchName(push.ref) && (!ref || [push.ref, toBranchName(push.ref)].includes(ref)))
    .filter((push) => !type || getActivityType(push) === type);
  return c.json(
    paginate(c, pushes.toReversed()).map((push) => ({
      id: push.id,
      node_id: nodeId("PSH", push.id),
      ref: push.ref,
      before: push.before,
      after: push.after,
      timestamp: push.at,
      activity_type: getActivityType(push),
      actor: userView(repo.github, push.user),
    })),
  );
});
