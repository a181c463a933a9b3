import { Hono } from "hono";
import { z } from "zod";
import { canWrite, findMember } from "../rules/access.ts";
import { createLabel, findLabel, ensureLabels, openIssue, editText, setLabels } from "../changes/issues.ts";
import { setState } from "../changes/pulls.ts";
import { render } from "../server/attachments.ts";
import { sameName, timestamp, type Label, type Repo } from "../state/state.ts";
import { orThrow, validationError } from "../api-error.ts";
import {
  parseBody,
  bodyText,
  nonBlankText,
  requireIssue,
  requireIssuesEnabled,
  filterAndSort,
  paginate,
  authorizeRead,
  getScope,
  text,
  titleText,
} from "./request.ts";
import { roleUnlessAuthor, authorizeWrite, type Api } from "./request.ts";
import { issueView, labelView } from "../views/issues.ts";

const labelName = nonBlankText(50);
const labelNames = z.array(z.union([labelName, z.object({ name: labelName }).transform(({ name }) => name)]));
const labelList = z.union([labelNames, z.object({ labels: labelNames }).transform(({ labels }) => labels)]);

const newLabel = z.object({
  name: labelName,
  color: z
    .string()
    .regex(/^[0-9a-f]{6}$/i)
    .optional(),
  description: text(100).optional(),
});

const newIssue = z.object({ title: titleText, body: bodyText.nullish(), labels: labelNames.optional() });

const issueChange = newIssue.partial().extend({
  state: z.enum(["open", "closed"]).optional(),
  state_reason: z.enum(["completed", "not_planned", "duplicate", "reopened"]).nullish(),
});

const labelsView = (repo: Repo, labels: Label[]) => labels.map((label) => labelView(repo, label));

export const issues = new Hono<Api>();

issues.get("/issues", (c) => {
  const repo = authorizeRead(c, "issues");
  const { labels = "", creator } = c.req.query();
  const wanted = labels.split(",").filter(Boolean);
  const matching = filterAndSort(c, repo.issues)
    .filter((issue) => wanted.every((name) => issue.labels.some((label) => sameName(label.name, name))))
    .filter((issue) => !creator || sameName(issue.user.login, creator));
  return c.json(paginate(c, matching).map((issue) => issueView(repo, issue)));
});

issues.post("/issues", (c) => {
  const { repo, caller, user } = authorizeWrite(c, "issues", "read");
  requireIssuesEnabled(repo);
  const { labels = [], ...changedText } = parseBody(c, newIssue);
  const kept = canWrite(repo, caller, "issues", "triage") ? ensureLabels(repo, labels) : [];
  return c.json(issueView(repo, openIssue(repo, user, changedText, kept)), 201);
});

issues.get("/issues/:number", (c) => {
  const issue = requireIssue(c);
  const html = /\.(?:full|html)\b/.test(c.req.header("Accept") ?? "");
  const rendered = html && { body_html: render(c.env.github, c.env.caller, issue.body ?? "") };
  return c.json({ ...issueView(c.var.repo, issue), ...rendered });
});

issues.patch("/issues/:number", (c) => {
  const issue = requireIssue(c);
  const { labels, state, state_reason, ...changedText } = parseBody(c, issueChange);
  const role = Object.keys(changedText).length > 0 ? "write" : "triage";
  const { repo, caller, user } = authorizeWrite(c, getScope(issue), roleUnlessAuthor(c, issue, role));
  editText(repo, user, issue, changedText);
  if (labels && canWrite(repo, caller, getScope(issue), "triage"))
    setLabels(repo, user, issue, ensureLabels(repo, labels));
  if (state) setState(repo, user, issue, state, state_reason ?? undefined);
  return c.json(issueView(repo, issue));
});

issues.put("/issues/:number/lock", (c) => {
  const issue = requireIssue(c);
  authorizeWrite(c, getScope(issue), "write");
  issue.locked = true;
  return c.body(null, 204);
});

// GitHub ignores anyone who cannot be assigned.
issues.post("/issues/:number/assignees", (c) => {
  const issue = requireIssue(c);
  const { repo } = authorizeWrite(c, getScope(issue), "triage");
  const { assignees } = parseBody(c, z.object({ assignees: z.array(z.string()).default([]) }));
  const users = assignees.flatMap((login) => findMember(repo, login) ?? []);
  issue.assignees = [...new Set([...(issue.assignees ?? []), ...users])].slice(0, 10);
  if (users.length > 0) issue.updatedAt = timestamp();
  return c.json(issueView(repo, issue), 201);
});

issues.get("/labels", (c) => c.json(labelsView(c.var.repo, paginate(c, authorizeRead(c, "issues").labels))));

issues.get("/labels/:name", (c) =>
  c.json(labelView(c.var.repo, orThrow(findLabel(authorizeRead(c, "issues"), c.req.param("name"))))),
);

issues.post("/labels", (c) => {
  const { repo } = authorizeWrite(c, "issues", "write");
  const { name, color, description } = parseBody(c, newLabel);
  if (findLabel(repo, name)) throw validationError("Label", { field: "name", code: "already_exists" });
  return c.json(labelView(repo, createLabel(repo, name, color, description)), 201);
});

issues.get("/issues/:number/labels", (c) =>
  c.json(labelsView(c.var.repo, paginate(c, requireIssue(c).labels))),
);

issues.on(["POST", "PUT"], "/issues/:number/labels", (c) => {
  const issue = requireIssue(c);
  const { repo, user } = authorizeWrite(c, getScope(issue), "triage");
  const kept = c.req.method === "POST" ? issue.labels : [];
  setLabels(repo, user, issue, [...kept, ...ensureLabels(repo, parseBody(c, labelList))]);
  return c.json(labelsView(repo, issue.labels));
});

issues.delete("/issues/:number/labels/:name", (c) => {
  const issue = requireIssue(c);
  const { repo, user } = authorizeWrite(c, getScope(issue), "triage");
  const label = issue.labels.find(({ name }) => sameName(name, c.req.param("name")));
  const index = issue.labels.indexOf(orThrow(label, "Label does not exist"));
  setLabels(repo, user, issue, issue.labels.toSpliced(index, 1));
  return c.json(labelsView(repo, issue.labels));
});
