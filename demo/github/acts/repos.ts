import { appendFileSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { installationOn } from "../credentials.ts";
import { git } from "../git.ts";
import { sameName, timestamp, type Repo, type Site, type User } from "../model.ts";
import { invalid } from "../refusal.ts";
import { setDefaultBranch } from "./refs.ts";

const gitConfig = `
[gc]
  auto = 0
[maintenance]
  auto = false
[core]
  fsync = none
[http]
  receivepack = true
[receive]
  autogc = false
  hideRefs = refs/pull
[uploadpack]
  allowAnySHA1InWant = true
  allowFilter = true
`;

export function freeName(site: Site, owner: User, wanted: string) {
  const name = wanted.replaceAll(/[^\w.-]+/g, "-").replace(/\.git$/, "");
  if (/^\.{0,2}$/.test(name)) throw invalid("Repository", { field: "name", message: "name is reserved" });
  if (site.repos.some((repo) => repo.owner === owner && sameName(repo.name, name))) {
    throw invalid("Repository", { field: "name", message: "name already exists on this account" });
  }
  return name;
}

export function createRepo(site: Site, owner: User, settings: Pick<Repo, "name" | "private" | "parent">) {
  const { parent } = settings;
  const repo: Repo = {
    site,
    id: site.nextId(),
    owner,
    name: freeName(site, owner, settings.name),
    formerNames: [],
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
    checkSuites: [],
    checkRuns: [],
    statuses: [],
  };
  git(repo, ["init", "--quiet", "--bare", "--template=", "--initial-branch=main"]);
  appendFileSync(join(repo.gitDir, "config"), gitConfig);
  if (parent) {
    git(repo, ["fetch", "--quiet", parent.gitDir, "refs/heads/*:refs/heads/*"]);
    setDefaultBranch(repo, parent.defaultBranch);
  } else {
    installationOn(site, site.app, owner);
  }
  site.repos.push(repo);
  return repo;
}
