import { Hono, type Context } from "hono";
import { z } from "zod";
import { canSee } from "../rules/access.ts";
import { addBlocker, addSubIssue, removeBlocker } from "../changes/relations.ts";
import { found, Refusal } from "../api-error.ts";
import { blockersOf, childrenOf, type Located } from "../state/relations.ts";
import { bodyOf, issueOf, page, writing, type Api } from "./request.ts";
import { issueView } from "../views/issues.ts";
import { repoView } from "../views/repos.ts";

const newSubIssue = z.object({ sub_issue_id: z.int(), replace_parent: z.boolean().default(false) });
const newBlocker = z.object({ issue_id: z.int() });

function subjectOf(c: Context<Api>): Located {
  if (!c.env.site.relations.offered) throw new Refusal(404, "Not Found");
  return { repo: c.var.repo, issue: issueOf(c) };
}

function subjectToChange(c: Context<Api>) {
  const subject = subjectOf(c);
  writing(c, "issues", "triage");
  return subject;
}

/** The other issue is named by its id, not by its number. */
function otherOf(c: Context<Api>, id: number): Located {
  const all = c.env.site.repos
    .filter((repo) => canSee(repo, c.env.caller))
    .flatMap((repo) => repo.issues.map((issue) => ({ repo, issue })));
  return found(all.find(({ issue }) => issue.id === id));
}

function listOf(c: Context<Api>, all: Located[]) {
  const visible = all.filter(({ repo }) => canSee(repo, c.env.caller));
  return page(c, visible).map(({ repo, issue }) => ({
    ...issueView(repo, issue),
    repository: repoView(repo),
  }));
}

export const relations = new Hono<Api>();

relations.get("/issues/:number/sub_issues", (c) =>
  c.json(listOf(c, childrenOf(c.env.site, subjectOf(c).issue))),
);

relations.post("/issues/:number/sub_issues", (c) => {
  const parent = subjectToChange(c);
  const request = bodyOf(c, newSubIssue);
  addSubIssue(parent, otherOf(c, request.sub_issue_id), request.replace_parent);
  return c.json(issueView(parent.repo, parent.issue), 201);
});

relations.get("/issues/:number/dependencies/blocked_by", (c) =>
  c.json(listOf(c, blockersOf(c.env.site, subjectOf(c).issue))),
);

relations.post("/issues/:number/dependencies/blocked_by", (c) => {
  const blocked = subjectToChange(c);
  addBlocker(blocked, otherOf(c, bodyOf(c, newBlocker).issue_id));
  return c.json(issueView(blocked.repo, blocked.issue), 201);
});

relations.delete("/issues/:number/dependencies/blocked_by/:id", (c) => {
  const { repo, issue } = subjectToChange(c);
  removeBlocker(repo.site, issue, otherOf(c, Number(c.req.param("id"))).issue);
  return c.json(issueView(repo, issue));
});
