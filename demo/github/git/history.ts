// Questions about history. The simple cases, which are nearly all, are answered from the commits' parents in
// memory. Git answers the others.

import type { Repo } from "../state/state.ts";
import { readLooseObject } from "./objects.ts";
import { listRefs, ZERO_SHA } from "./refs.ts";
import { cachedGit, cachePerRepo, git, tryGit } from "./run.ts";

const graphs = cachePerRepo<{ tree: string; parents: string[] }>();

/** The tree and the parents of a commit. Undefined if the repository has no commit with this id. */
export function findCommit(repo: Repo, sha: string) {
  const graph = graphs(repo);
  if (graph.has(sha) || sha === ZERO_SHA || !/^[0-9a-f]{40}$/.test(sha)) return graph.get(sha);
  const header = /^tree \w+(\nparent \w+)*/.exec(readLooseObject(repo, "commit", sha)?.toString() ?? "")?.[0];
  // A packed commit comes with its whole history, which is likely to be packed too.
  const lines = header ? [`${sha} ${header}`] : tryGit(repo, ["log", "--format=%H %T %P", sha])?.split("\n");
  for (const line of lines ?? []) {
    const [id, tree, ...parents] = line.match(/[0-9a-f]{40}/g) ?? [];
    if (id && tree) graph.set(id, { tree, parents });
  }
  return graph.get(sha);
}

/** The given commits and all their ancestors. */
function listReachable(repo: Repo, tips: string[]) {
  const reachable = new Set(tips);
  for (const sha of reachable)
    for (const parent of findCommit(repo, sha)?.parents ?? []) reachable.add(parent);
  return reachable;
}

/** A commit counts as its own ancestor. */
export const isAncestor = (repo: Repo, older: string, newer: string) =>
  listReachable(repo, [newer]).has(older);

export function mergeBase(repo: Repo, a: string, b: string) {
  if (isAncestor(repo, a, b)) return a;
  return isAncestor(repo, b, a) ? b : cachedGit(repo, ["merge-base", a, b], tryGit);
}

/** Oldest first. The arguments must name commits by id. */
export const revList = (repo: Repo, ...args: string[]) =>
  cachedGit(repo, ["rev-list", "--topo-order", "--reverse", ...args], git)
    .split("\n")
    .filter(Boolean);

/** The commits that `head` has and none of `bases` has, oldest first. */
export function listCommitsAhead(repo: Repo, head: string, bases: string[]) {
  const known = listReachable(repo, bases);
  const commits: string[] = [];
  for (let sha: string | undefined = head; sha && !known.has(sha);) {
    const parents: string[] | undefined = findCommit(repo, sha)?.parents;
    // With a merge, the order is git's to choose.
    if (!parents || parents.length > 1) return revList(repo, head, "--not", ...bases);
    commits.push(sha);
    sha = parents[0];
  }
  return commits.reverse();
}

/** The id of the commit that a revision names, such as a branch, a tag or an id. */
export function resolveCommit(repo: Repo, name: string) {
  const refs = listRefs(repo);
  // Git's own order of precedence.
  const candidates = [
    name,
    ...["", "refs/", "refs/tags/", "refs/heads/"].map((prefix) => refs.get(prefix + name)),
  ];
  const sha = candidates.find((candidate) => candidate && /^[0-9a-f]{40}$/.test(candidate));
  if (sha && findCommit(repo, sha)) return sha;
  return tryGit(repo, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]);
}

/** The merged tree, or undefined when the two conflict. */
export function mergeTrees(repo: Repo, ours: string, theirs: string) {
  if (isAncestor(repo, ours, theirs)) return findCommit(repo, theirs)?.tree;
  return cachedGit(repo, ["merge-tree", "--write-tree", ours, theirs], tryGit);
}
