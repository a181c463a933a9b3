import { findRepoInstallation } from "../rules/access.ts";
import { isPull, getPermissions, timestamp, type Issue, type Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { mayReceive } from "./subscriptions.ts";
import { nodeId, organizationView, userView } from "../views/accounts.ts";
import { issueView } from "../views/issues.ts";
import { pullView } from "../views/pulls.ts";
import { repoView } from "../views/repos.ts";

/** Sends the App a webhook, also for what the App did itself. */
export function emitWebhook(repo: Repo, sender: User, event: string, payload: object) {
  const { github } = repo;
  const installation = findRepoInstallation(repo);
  if (!installation || installation.suspended) return;
  if (!github.app.events.includes(event) || !mayReceive(getPermissions(installation), event)) return;
  const { id } = installation;
  github.webhooks.send(event, {
    ...payload,
    repository: repoView(repo),
    organization: repo.owner.admin && organizationView(github, repo.owner),
    sender: userView(github, sender),
    installation: { id, node_id: nodeId("II", id) },
  });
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
