// Nothing packs the refs of these repositories, so each ref is a file. Reading and writing the files directly
// saves a git process for nearly every request.

import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Repo } from "../state/state.ts";
import { git } from "./run.ts";

/** Stands for a ref that does not exist. */
export const ZERO_SHA = "0".repeat(40);

const CONFIG = `[core]
  repositoryformatversion = 0
  bare = true
  fsync = none
[gc]
  auto = 0
[maintenance]
  auto = false
[receive]
  autogc = false
  hideRefs = refs/pull
[uploadpack]
  allowAnySHA1InWant = true
  allowFilter = true
`;

const cache = new WeakMap<Repo, ReadonlyMap<string, string>>();

/** Makes a bare repository in `repo.gitDir`. A fork starts with its parent's branches. */
export function initRepository(repo: Repo) {
  for (const folder of ["objects", "refs"]) mkdirSync(join(repo.gitDir, folder));
  writeFileSync(join(repo.gitDir, "config"), CONFIG);
  setDefaultBranch(repo, repo.parent?.defaultBranch ?? repo.defaultBranch);
  if (repo.parent) git(repo, ["fetch", "--quiet", repo.parent.gitDir, "refs/heads/*:refs/heads/*"]);
}

function readRefs(gitDir: string, folder: string): [string, string][] {
  return readdirSync(join(gitDir, folder), { withFileTypes: true }).flatMap((entry) => {
    const ref = `${folder}/${entry.name}`;
    return entry.isDirectory()
      ? readRefs(gitDir, ref)
      : [[ref, readFileSync(join(gitDir, ref), "ascii").trim()]];
  });
}

function cacheRefs(repo: Repo, refs: [string, string][]) {
  const sorted = new Map(refs.toSorted(([a], [b]) => (a < b ? -1 : 1)));
  cache.set(repo, sorted);
  return sorted;
}

/** Call this after a git process has changed refs. */
export const reloadRefs = (repo: Repo) => cacheRefs(repo, readRefs(repo.gitDir, "refs"));

/** All refs by their full names, sorted. A later change does not show in the map. */
export const listRefs = (repo: Repo) => cache.get(repo) ?? reloadRefs(repo);

/** The names in the result lack the prefix. */
export function listRefsUnder(repo: Repo, prefix = "refs/") {
  const refs = new Map<string, string>();
  for (const [ref, sha] of listRefs(repo))
    if (ref.startsWith(prefix)) refs.set(ref.slice(prefix.length), sha);
  return refs;
}

export const listBranches = (repo: Repo) => listRefsUnder(repo, "refs/heads/");
export const getTip = (repo: Repo, branch: string) => listRefs(repo).get(`refs/heads/${branch}`);

/** Git cannot have both `a` and `a/b`, since the first is a file and the second needs a folder. */
export const collidesWithRef = (repo: Repo, ref: string) =>
  [...listRefs(repo).keys()].some((other) => other.startsWith(`${ref}/`) || ref.startsWith(`${other}/`));

/** True for names that are certainly valid. Git judges the others. */
export const isSimpleRefName = (ref: string) => /^refs(\/[\w-]{1,200}){2,8}$/.test(ref);

/** Creates, moves or (with `ZERO_SHA`) deletes a ref. */
export function setRef(repo: Repo, ref: string, sha: string) {
  if (!isSimpleRefName(ref) || collidesWithRef(repo, ref)) {
    git(repo, sha === ZERO_SHA ? ["update-ref", "-d", ref] : ["update-ref", ref, sha]);
    reloadRefs(repo);
    return;
  }
  const refs = [...listRefs(repo)].filter(([name]) => name !== ref);
  // A deleted `a/b` leaves the empty folder `a` behind.
  if (sha === ZERO_SHA || !listRefs(repo).has(ref))
    rmSync(join(repo.gitDir, ref), { recursive: true, force: true });
  if (sha !== ZERO_SHA) {
    writeAtomically(repo, ref, `${sha}\n`);
    refs.push([ref, sha]);
  }
  cacheRefs(repo, refs);
}

export function setDefaultBranch(repo: Repo, branch: string) {
  writeAtomically(repo, "HEAD", `ref: refs/heads/${branch}\n`);
  repo.defaultBranch = branch;
}

/** A git process that serves a fetch may read the file at any moment. */
export function writeAtomically({ gitDir }: Repo, path: string, content: string | Buffer) {
  mkdirSync(dirname(join(gitDir, path)), { recursive: true });
  writeFileSync(join(gitDir, "next-file"), content);
  renameSync(join(gitDir, "next-file"), join(gitDir, path));
}

/** `before` is `ZERO_SHA` for a new ref, and `after` for a deleted one. */
export interface RefUpdate {
  ref: string;
  before: string;
  after: string;
}

export const toBranchName = (ref: string) => /^refs\/heads\/(.+)/.exec(ref)?.[1];
