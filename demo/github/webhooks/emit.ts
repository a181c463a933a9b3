import { startWorkflows } from "../changes/workflows.ts";
import { isPull, timestamp, type Issue, type Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { userView } from "../views/accounts.ts";
import { issueView } from "../views/issues.ts";
import { pullView } from "../views/pulls.ts";
import { notifyApp } from "./notify-app.ts";

/** An event goes to the App if it has subscribed, and starts workflows either way. */
export function emitWebhook(repo: Repo, sender: User, event: string, payload: object) {
  notifyApp(repo, sender, event, payload);
  startWorkflows(repo, sender, event, payload);
}

/** A webhook's issue always has an author, so a deleted one shows as `ghost`. */
export function webhookIssueView(repo: Repo, issue: Issue) {
  return { ...issueView(repo, issue), user: userView(repo.github, issue.user) };
}

/** A change to a pull request is a `pull_request` event even when it came through the issues API. */
export function emitIssueEvent(repo: Repo, sender: User, issue: Issue, action: string, details: object = {}) {
  issue.updatedAt = timestamp();
  if (isPull(issue)) {
    const pull_request = pullView(repo, issue);
    emitWebhook(repo, sender, "pull_request", { action, number: issue.number, pull_request, ...details });
  } else {
    emitWebhook(repo, sender, "issues", { action, issue: webhookIssueView(repo, issue), ...details });
  }
}
