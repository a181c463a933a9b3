import { Hono, type Context } from "hono";
import { z } from "zod";
import { canSee } from "../rules/access.ts";
import { addBlocker, addSubIssue, removeBlocker } from "../changes/relations.ts";
import { orThrow, ApiError } from "../api-error.ts";
import { getBlockers, getChildren } from "../state/relations.ts";
import type { IssueInRepo } from "../state/state.ts";
import { parseBody, requireIssue, paginate, authorizeWrite, type Api } from "./request.ts";
import { issueView } from "../views/issues.ts";
import { repoView } from "../views/repos.ts";

const newSubIssue = z.object({ sub_issue_id: z.int(), replace_parent: z.boolean().default(false) });
const newBlocker = z.object({ issue_id: z.int() });

function requireSubject(c: Context<Api>): IssueInRepo {
  if (!c.env.github.relations.offered) throw new ApiError(404, "Not Found");
  return { repo: c.var.repo, issue: requireIssue(c) };
}

function requireWritableSubject(c: Context<Api>) {
  const subject = requireSubject(c);
  authorizeWrite(c, "issues", "triage");
  return subject;
}

/** The other issue is named by its id, not by its number. */
function requireIssueById(c: Context<Api>, id: number): IssueInRepo {
  const all = c.env.github.repos
    .filter((repo) => canSee(repo, c.env.caller))
    .flatMap((repo) => repo.issues.map((issue) => ({ repo, issue })));
  return orThrow(all.find(({ issue }) => issue.id === id));
}

function issueListView(c: Context<Api>, all: IssueInRepo[]) {
  const visible = all.filter(({ repo }) => canSee(repo, c.env.caller));
  return paginate(c, visible).map(({ repo, issue }) => ({
    ...issueView(repo, issue),
    repository: repoView(repo),
  }));
}

export const relations = new Hono<Api>();

relations.get("/issues/:number/sub_issues", (c) =>
  c.json(issueListView(c, getChildren(c.env.github, requireSubject(c).issue))),
);

relations.post("/issues/:number/sub_issues", (c) => {
  const parent = requireWritableSubject(c);
  const request = parseBody(c, newSubIssue);
  addSubIssue(parent, requireIssueById(c, request.sub_issue_id), request.replace_parent);
  return c.json(issueView(parent.repo, parent.issue), 201);
});

relations.get("/issues/:number/dependencies/blocked_by", (c) =>
  c.json(issueListView(c, getBlockers(c.env.github, requireSubject(c).issue))),
);

relations.post("/issues/:number/dependencies/blocked_by", (c) => {
  const blocked = requireWritableSubject(c);
  addBlocker(blocked, requireIssueById(c, parseBody(c, newBlocker).issue_id));
  return c.json(issueView(blocked.repo, blocked.issue), 201);
});

relations.delete("/issues/:number/dependencies/blocked_by/:id", (c) => {
  const { repo, issue } = requireWritableSubject(c);
  removeBlocker(repo.github, issue, requireIssueById(c, Number(c.req.param("id"))).issue);
  return c.json(issueView(repo, issue));
});
