import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { initRepository } from "../git/refs.ts";
import { fullName, listOpenPulls, sameName, timestamp, type Repo, type GitHubState } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { newRepoChecks } from "../state/checks.ts";
import { newRepoMembers } from "../state/members.ts";
import { newRepoMerges } from "../state/merges.ts";
import { newRepoRules } from "../state/rules.ts";
import { validationError } from "../api-error.ts";
import { organizationView, userView } from "../views/accounts.ts";
import { emitWebhook } from "../webhooks/emit.ts";
import { emitSelectionEvent, ensureInstallation } from "./installations.ts";
import { close } from "./issues.ts";

function freeName(github: GitHubState, owner: User, wanted: string) {
  const name = wanted.replaceAll(/[^\w.-]+/g, "-").replace(/\.git$/, "");
  if (/^\.{0,2}$/.test(name))
    throw validationError("Repository", { field: "name", message: "name is reserved" });
  if (github.repos.some((repo) => repo.owner === owner && sameName(repo.name, name))) {
    throw validationError("Repository", { field: "name", message: "name already exists on this account" });
  }
  return name;
}

export function createRepo(
  github: GitHubState,
  owner: User,
  settings: Pick<Repo, "name" | "private" | "parent">,
) {
  const { parent } = settings;
  const repo: Repo = {
    github,
    id: github.nextId(),
    owner,
    name: freeName(github, owner, settings.name),
    formerNames: [],
    renamedBranches: new Map(),
    pushes: [],
    private: settings.private,
    parent,
    gitDir: mkdtempSync(join(github.directory, "repository-")),
    createdAt: timestamp(),
    pushedAt: parent?.pushedAt ?? timestamp(),
    defaultBranch: "main",
    deleteBranchOnMerge: false,
    labels: [],
    issues: [],
    events: [],
    ...newRepoChecks(),
    ...newRepoMembers(),
    ...newRepoMerges(),
    ...newRepoRules(),
  };
  initRepository(repo);
  // No App is installed on a fork.
  if (!parent && github.installsWithFirstRepo.has(owner)) ensureInstallation(github, github.app, owner);
  else if (!parent && github.announcesNewRepos) emitSelectionEvent(repo, "added");
  github.repos.push(repo);
  return repo;
}

export function renameRepo(repo: Repo, user: User, wanted: string) {
  const from = repo.name;
  const name = freeName(repo.github, repo.owner, wanted);
  repo.formerNames.push(fullName(repo));
  repo.name = name;
  emitWebhook(repo, user, "repository", { action: "renamed", changes: { repository: { name: { from } } } });
}

export function setArchived(repo: Repo, user: User, archived: boolean) {
  if (archived === (repo.archived ?? false)) return;
  repo.archived = archived;
  emitWebhook(repo, user, "repository", { action: archived ? "archived" : "unarchived" });
}

/** Only the new owner's installation gets `repository.transferred`. The old one just loses a repository. */
export function transferRepo(repo: Repo, user: User, owner: User, wanted: string) {
  const { github, owner: former } = repo;
  const name = freeName(github, owner, wanted);
  emitSelectionEvent(repo, "removed", user);
  repo.formerNames.push(fullName(repo));
  repo.owner = owner;
  repo.name = name;
  repo.collaborators.delete(owner);
  if (!former.admin) repo.collaborators.set(former, "write");
  emitSelectionEvent(repo, "added", user);
  const from = former.admin
    ? { organization: organizationView(github, former) }
    : { user: userView(github, former) };
  emitWebhook(repo, user, "repository", { action: "transferred", changes: { owner: { from } } });
}

/** Its files stay on disk, since its forks share its large objects. */
export function deleteRepo(repo: Repo, user: User) {
  const { github } = repo;
  emitWebhook(repo, user, "repository", { action: "deleted" });
  emitSelectionEvent(repo, "removed", user);
  github.repos = github.repos.filter((each) => each !== repo);
  for (const baseRepo of github.repos) {
    for (const pull of listOpenPulls(baseRepo)) if (pull.head.repo === repo) close(baseRepo, user, pull);
  }
}
