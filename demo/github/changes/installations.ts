import { covers, findRepoInstallation, getAdmin } from "../rules/access.ts";
import { fullName, type Installation, type Repo, type GitHubState, timestamp } from "../state/state.ts";
import type { App, User } from "../state/accounts.ts";
import { installationView, nodeId, userView } from "../views/accounts.ts";

const briefView = (repo: Repo) => ({
  id: repo.id,
  node_id: nodeId("R", repo.id),
  name: repo.name,
  full_name: fullName(repo),
  private: repo.private,
});

const eventFields = (github: GitHubState, installation: Installation, sender: User) => ({
  installation: installationView(github, installation),
  sender: userView(github, sender),
});

function emitInstallationEvent(
  github: GitHubState,
  installation: Installation,
  sender: User,
  action: string,
) {
  const repositories = github.repos.filter((repo) => covers({ installation }, repo)).map(briefView);
  github.webhooks.send("installation", {
    action,
    repositories,
    ...eventFields(github, installation, sender),
  });
}

/** Reports a repository that was just added to the App's installation, or is about to be removed. */
export function emitSelectionEvent(repo: Repo, action: "added" | "removed", sender = getAdmin(repo.owner)) {
  const installation = findRepoInstallation(repo);
  if (!installation || installation.suspended) return;
  repo.github.webhooks.send("installation_repositories", {
    action,
    repository_selection: "selected",
    repositories_added: action === "added" ? [briefView(repo)] : [],
    repositories_removed: action === "removed" ? [briefView(repo)] : [],
    requester: null,
    ...eventFields(repo.github, installation, sender),
  });
}

export function install(github: GitHubState, account: User) {
  const installation = { id: github.nextId(), app: github.app, account };
  github.installations.push(installation);
  emitInstallationEvent(github, installation, getAdmin(account), "created");
  return installation;
}

export function uninstall(github: GitHubState, installation: Installation, sender: User) {
  emitInstallationEvent(github, installation, sender, "deleted");
  github.installations = github.installations.filter((each) => each !== installation);
  github.installsWithFirstRepo.delete(installation.account);
  for (const [token, { grant }] of github.tokens)
    if (grant?.installation === installation) github.tokens.delete(token);
}

export function suspend(github: GitHubState, installation: Installation, by: User) {
  if (installation.suspended) return;
  installation.suspended = { at: timestamp(), by };
  emitInstallationEvent(github, installation, by, "suspend");
}

export function unsuspend(github: GitHubState, installation: Installation, by: User) {
  if (!installation.suspended) return;
  delete installation.suspended;
  emitInstallationEvent(github, installation, by, "unsuspend");
}

export function ensureInstallation(github: GitHubState, app: App, account: User) {
  let installation = github.installations.find((each) => each.app === app && each.account === account);
  if (!installation) github.installations.push((installation = { id: github.nextId(), app, account }));
  return installation;
}
