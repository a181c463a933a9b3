import { fullName, isPull, newPost, sameName, timestamp } from "../state/state.ts";
import type { Issue, IssueEvent, Label, Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { labelView } from "../views/issues.ts";
import { repoPageUrl, repoView } from "../views/repos.ts";
import { emitIssueEvent, webhookIssueView } from "../webhooks/emit.ts";
import { dequeue } from "./dequeue.ts";

export interface IssueText {
  title: string;
  body?: string | null;
}

export const findLabel = (repo: Repo, name: string) =>
  repo.labels.find((label) => sameName(label.name, name));

export function createLabel(repo: Repo, name: string, color = "ededed", description: string | null = null) {
  const label = { id: repo.github.nextId(), name, color, description };
  repo.labels.push(label);
  return label;
}

/** Naming a label that does not exist makes it. */
export function ensureLabels(repo: Repo, names: string[]) {
  return [...new Set(names.map((name) => findLabel(repo, name) ?? createLabel(repo, name)))];
}

export function newIssue(repo: Repo, user: User, { title, body }: IssueText): Issue {
  const number = repo.issues.length + 1;
  return {
    ...newPost(repo.github, user),
    number,
    title,
    body: body || null,
    labels: [],
    comments: [],
    stateReason: null,
  };
}

function logEvent(
  repo: Repo,
  actor: User,
  issue: Issue,
  what: Pick<IssueEvent, "event" | "commit" | "details">,
) {
  repo.events.push({ id: repo.github.nextId(), issue, actor, createdAt: timestamp(), ...what });
}

function recordLabelEvent(
  repo: Repo,
  user: User,
  issue: Issue,
  event: "labeled" | "unlabeled",
  label: Label,
) {
  logEvent(repo, user, issue, { event, details: { label: { name: label.name, color: label.color } } });
  emitIssueEvent(repo, user, issue, event, { label: labelView(repo, label) });
}

export function openIssue(repo: Repo, user: User, text: IssueText, labels: Label[]) {
  const issue = { ...newIssue(repo, user, text), labels };
  repo.issues.push(issue);
  emitIssueEvent(repo, user, issue, "opened");
  for (const label of labels) recordLabelEvent(repo, user, issue, "labeled", label);
  return issue;
}

export function setLabels(repo: Repo, user: User, issue: Issue, labels: Label[]) {
  const before = issue.labels;
  issue.labels = [...new Set(labels)];
  for (const label of before)
    if (!labels.includes(label)) recordLabelEvent(repo, user, issue, "unlabeled", label);
  for (const label of issue.labels)
    if (!before.includes(label)) recordLabelEvent(repo, user, issue, "labeled", label);
}

export function editText(repo: Repo, user: User, issue: Issue, text: Partial<IssueText>) {
  const title = text.title ?? issue.title;
  const body = text.body === undefined ? issue.body : text.body || null;
  const changes = {
    ...(title !== issue.title && { title: { from: issue.title } }),
    ...(body !== issue.body && { body: { from: issue.body ?? "" } }),
  };
  if (changes.title)
    logEvent(repo, user, issue, { event: "renamed", details: { rename: { from: issue.title, to: title } } });
  if (changes.body) issue.edited = { at: timestamp(), by: user };
  issue.title = title;
  issue.body = body;
  if (Object.keys(changes).length > 0) emitIssueEvent(repo, user, issue, "edited", { changes });
}

export function close(repo: Repo, user: User, issue: Issue, reason = "completed") {
  if (issue.closed) return;
  issue.closed = { at: timestamp(), by: user };
  if (isPull(issue)) delete issue.testMerge;
  else issue.stateReason = reason;
  dequeue(repo, user, issue, isPull(issue) && issue.merged ? "MERGE" : "MANUAL");
  if (isPull(issue) && issue.merged)
    logEvent(repo, user, issue, { event: "merged", commit: issue.merged.sha });
  logEvent(repo, user, issue, { event: "closed" });
  emitIssueEvent(repo, user, issue, "closed");
}

export function reopen(repo: Repo, user: User, issue: Issue) {
  if (!issue.closed) return;
  delete issue.closed;
  issue.stateReason = "reopened";
  logEvent(repo, user, issue, { event: "reopened" });
  emitIssueEvent(repo, user, issue, "reopened");
}

/** The issue gets a new number there, and keeps the labels that exist there. */
export function transferIssue(repo: Repo, user: User, issue: Issue, to: Repo) {
  const labels = issue.labels.flatMap(({ name }) => findLabel(to, name) ?? []);
  const moved = { ...issue, id: repo.github.nextId(), number: to.issues.length + 1, labels };
  to.issues.push(moved);
  const changes = { new_issue: webhookIssueView(to, moved), new_repository: repoView(to) };
  emitIssueEvent(repo, user, issue, "transferred", { changes });
  emitIssueEvent(to, user, moved, "opened");
  issue.comments = [];
  issue.movedTo = { repo: to, number: moved.number };
  repo.events = repo.events.filter((event) => event.issue !== issue);
  return moved;
}

const closingKeyword = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(\S*?)(?:#|GH-|\/issues\/)(\d+)\b/gi;

export function closeByKeyword(repo: Repo, user: User, text: string) {
  for (const [, place = "", number] of text.matchAll(closingKeyword)) {
    const here = ["", fullName(repo), repoPageUrl(repo)].some((name) => sameName(name, place));
    const issue = repo.issues.find((each) => each.number === Number(number));
    if (here && issue && !issue.movedTo) close(repo, user, issue);
  }
}
