import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { initRepository } from "../git/refs.ts";
import {
  fullName,
  listOpenPulls,
  sameName,
  timestamp,
  type Repo,
  type GitHubState,
  type User,
} from "../state/state.ts";
import { validationError } from "../api-error.ts";
import { organizationView, userView } from "../views/accounts.ts";
import { emitWebhook } from "../webhooks/emit.ts";
import { emitSelectionEvent, ensureInstallation } from "./installations.ts";
import { close } from "./issues.ts";

function freeName(site: GitHubState, owner: User, wanted: string) {
  const name = wanted.replaceAll(/[^\w.-]+/g, "-").replace(/\.git$/, "");
  if (/^\.{0,2}$/.test(name))
    throw validationError("Repository", { field: "name", message: "name is reserved" });
  if (site.repos.some((repo) => repo.owner === owner && sameName(repo.name, name))) {
    throw validationError("Repository", { field: "name", message: "name already exists on this account" });
  }
  return name;
}

export function createRepo(
  site: GitHubState,
  owner: User,
  settings: Pick<Repo, "name" | "private" | "parent">,
) {
  const { parent } = settings;
  const repo: Repo = {
    site,
    id: site.nextId(),
    owner,
    name: freeName(site, owner, settings.name),
    formerNames: [],
    renamedBranches: new Map(),
    forcePushes: [],
    private: settings.private,
    parent,
    gitDir: mkdtempSync(join(site.directory, "repository-")),
    createdAt: timestamp(),
    pushedAt: parent?.pushedAt ?? timestamp(),
    defaultBranch: "main",
    deleteBranchOnMerge: false,
    collaborators: new Map(),
    allows: { merge: true, squash: true, rebase: true },
    protections: new Map(),
    queueRules: [],
    queue: [],
    labels: [],
    issues: [],
    events: [],
    checkSuites: [],
    checkRuns: [],
    statuses: [],
  };
  initRepository(repo);
  // No App is installed on a fork.
  if (!parent && site.installsWithFirstRepo.has(owner)) ensureInstallation(site, site.app, owner);
  else if (!parent && site.announcesNewRepos) emitSelectionEvent(repo, "added");
  site.repos.push(repo);
  return repo;
}

export function renameRepo(repo: Repo, user: User, wanted: string) {
  const from = repo.name;
  const name = freeName(repo.site, repo.owner, wanted);
  repo.formerNames.push(fullName(repo));
  repo.name = name;
  emitWebhook(repo, user, "repository", { action: "renamed", changes: { repository: { name: { from } } } });
}

export function setArchived(repo: Repo, user: User, archived: boolean) {
  if (archived === (repo.archived ?? false)) return;
  repo.archived = archived;
  emitWebhook(repo, user, "repository", { action: archived ? "archived" : "unarchived" });
}

/** Only the new owner's installation hears of a transfer. The old one just loses a repository. */
export function transferRepo(repo: Repo, user: User, owner: User, wanted: string) {
  const { site, owner: former } = repo;
  const name = freeName(site, owner, wanted);
  emitSelectionEvent(repo, "removed", user);
  repo.formerNames.push(fullName(repo));
  repo.owner = owner;
  repo.name = name;
  repo.collaborators.delete(owner);
  if (!former.admin) repo.collaborators.set(former, "write");
  emitSelectionEvent(repo, "added", user);
  const from = former.admin
    ? { organization: organizationView(site, former) }
    : { user: userView(site, former) };
  emitWebhook(repo, user, "repository", { action: "transferred", changes: { owner: { from } } });
}

/** Its files stay on disk, since its forks share its large objects. */
export function deleteRepo(repo: Repo, user: User) {
  const { site } = repo;
  emitWebhook(repo, user, "repository", { action: "deleted" });
  emitSelectionEvent(repo, "removed", user);
  site.repos = site.repos.filter((each) => each !== repo);
  for (const home of site.repos) {
    for (const pull of listOpenPulls(home)) if (pull.head.repo === repo) close(home, user, pull);
  }
}
