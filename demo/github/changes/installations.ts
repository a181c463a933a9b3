import { covers, installationFor, stewardOf } from "../rules/access.ts";
import {
  type App,
  fullName,
  type Installation,
  type Repo,
  type Site,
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

const parties = (site: Site, installation: Installation, sender: User) => ({
  installation: installationView(site, installation),
  sender: userView(site, sender),
});

function announceInstallation(site: Site, installation: Installation, sender: User, action: string) {
  const repositories = site.repos.filter((repo) => covers({ installation }, repo)).map(briefView);
  site.hook.send("installation", { action, repositories, ...parties(site, installation, sender) });
}

/** Tells of a repository that the App's installation has just gained, or is about to lose. */
export function announceSelection(repo: Repo, action: "added" | "removed", sender = stewardOf(repo.owner)) {
  const installation = installationFor(repo);
  if (!installation || installation.suspended) return;
  repo.site.hook.send("installation_repositories", {
    action,
    repository_selection: "selected",
    repositories_added: action === "added" ? [briefView(repo)] : [],
    repositories_removed: action === "removed" ? [briefView(repo)] : [],
    requester: null,
    ...parties(repo.site, installation, sender),
  });
}

export function install(site: Site, account: User) {
  const installation = { id: site.nextId(), app: site.app, account };
  site.installations.push(installation);
  announceInstallation(site, installation, stewardOf(account), "created");
  return installation;
}

export function uninstall(site: Site, installation: Installation, sender: User) {
  announceInstallation(site, installation, sender, "deleted");
  site.installations = site.installations.filter((each) => each !== installation);
  site.installsWithFirstRepo.delete(installation.account);
  for (const [token, { grant }] of site.tokens)
    if (grant?.installation === installation) site.tokens.delete(token);
}

export function suspend(site: Site, installation: Installation, by: User) {
  if (installation.suspended) return;
  installation.suspended = { at: timestamp(), by };
  announceInstallation(site, installation, by, "suspend");
}

export function unsuspend(site: Site, installation: Installation, by: User) {
  if (!installation.suspended) return;
  delete installation.suspended;
  announceInstallation(site, installation, by, "unsuspend");
}

export function installationOn(site: Site, app: App, account: User) {
  let installation = site.installations.find((each) => each.app === app && each.account === account);
  if (!installation) site.installations.push((installation = { id: site.nextId(), app, account }));
  return installation;
}
