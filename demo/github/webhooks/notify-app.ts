import { findRepoInstallation } from "../rules/access.ts";
import { getPermissions, type Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { mayReceive } from "./subscriptions.ts";
import { nodeId, organizationView, userView } from "../views/accounts.ts";
import { repoView } from "../views/repos.ts";

/** Sends the App a webhook, also for what the App did itself. */
export function notifyApp(repo: Repo, sender: User, event: string, payload: object) {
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
