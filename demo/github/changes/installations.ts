import { covers, findRepoInstallation, getAdmin } from "../rules/access.ts";
import {
  type App,
  fullName,
  type Installation,
  type Repo,
  type GitHubState,
  timestamp,
  type User,
} from "../state/state.ts";
import { installationView, nodeId, userView } from "../views/accounts.ts";

const briefView = (repo: Repo) => ({
  id: repo.id,
  node_id: nodeId("R", repo.id),
  name: repo.name,
  full_name: fullName(repo),
  private: repo.private,
});

const eventFields = (site: GitHubState, installation: Installation, sender: User) => ({
  installation: installationView(site, installation),
  sender: userView(site, sender),
});

function emitInstallationEvent(site: GitHubState, installation: Installation, sender: User, action: string) {
  const repositories = site.repos.filter((repo) => covers({ installation }, repo)).map(briefView);
  site.hook.send("installation", { action, repositories, ...eventFields(site, installation, sender) });
}

/** Tells of a repository that the App's installation has just gained, or is about to lose. */
export function emitSelectionEvent(repo: Repo, action: "added" | "removed", sender = getAdmin(repo.owner)) {
  const installation = findRepoInstallation(repo);
  if (!installation || installation.suspended) return;
  repo.site.hook.send("installation_repositories", {
    action,
    repository_selection: "selected",
    repositories_added: action === "added" ? [briefView(repo)] : [],
    repositories_removed: action === "removed" ? [briefView(repo)] : [],
    requester: null,
    ...eventFields(repo.site, installation, sender),
  });
}

export function install(site: GitHubState, account: User) {
  const installation = { id: site.nextId(), app: site.app, account };
  site.installations.push(installation);
  emitInstallationEvent(site, installation, getAdmin(account), "created");
  return installation;
}

export function uninstall(site: GitHubState, installation: Installation, sender: User) {
  emitInstallationEvent(site, installation, sender, "deleted");
  site.installations = site.installations.filter((each) => each !== installation);
  site.installsWithFirstRepo.delete(installation.account);
  for (const [token, { grant }] of site.tokens)
    if (grant?.installation === installation) site.tokens.delete(token);
}

export function suspend(site: GitHubState, installation: Installation, by: User) {
  if (installation.suspended) return;
  installation.suspended = { at: timestamp(), by };
  emitInstallationEvent(site, installation, by, "suspend");
}

export function unsuspend(site: GitHubState, installation: Installation, by: User) {
  if (!installation.suspended) return;
  delete installation.suspended;
  emitInstallationEvent(site, installation, by, "unsuspend");
}

export function ensureInstallation(site: GitHubState, app: App, account: User) {
  let installation = site.installations.find((each) => each.app === app && each.account === account);
  if (!installation) site.installations.push((installation = { id: site.nextId(), app, account }));
  return installation;
}
