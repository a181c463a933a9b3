import type { Mirror } from "../worktrees/contract.ts";
import { AUTHOR } from "../worktrees/git/git.ts";

// A writer accepts what one branch weakens. That covers no other branch, not even one that it is stacked on.

/** Branches that are merged into a base. */
export interface Combination {
  commit: string;
  heads: string[];
  /** Those of the heads that a writer has accepted. It is called only if the commit weakens the checks. */
  fetchAccepted(this: void): Promise<string[]>;
}

async function listAncestors(mirror: Mirror, commit: string, among: string[]): Promise<string[]> {
  const found = [];
  for (const other of among)
    if (other !== commit && (await mirror.isAncestor(other, commit))) found.push(other);
  return found;
}

/** What `find` sees in the combination's diff, apart from what only the accepted branches do. */
export async function findInUnacceptedDiffs(
  mirror: Mirror,
  base: string,
  { commit, heads, fetchAccepted }: Combination,
  find: (from: string, to: string) => Promise<string[]>,
): Promise<string[]> {
  const found = await find(base, commit);
  const accepted = found.length > 0 ? await fetchAccepted() : [];
  if (accepted.length === 0) return found;
  const unaccepted = new Set<string>();
  for (const head of heads.filter((one) => !accepted.includes(one))) {
    let from = (await mirror.mergeBase(base, head)) ?? base;
    for (const below of await listAncestors(mirror, head, heads))
      if (await mirror.isAncestor(from, below)) from = below;
    for (const name of await find(from, head)) unaccepted.add(name);
  }
  return found.filter((name) => unaccepted.has(name));
}

/** The same where `find` takes a run of the checks, and so is not called for each branch. */
export async function findInUnacceptedRuns(
  mirror: Mirror,
  base: string,
  { commit, heads, fetchAccepted }: Combination,
  find: (commit: string) => Promise<string[]>,
): Promise<string[]> {
  const found = await find(commit);
  if (found.length === 0) return found;
  async function findIn(merging: string[]): Promise<Set<string>> {
    let merged = base;
    for (const head of merging) {
      const result = await mirror.merge(merged, head, "Merge a part of a batch", AUTHOR);
      if ("commit" in result) merged = result.commit;
    }
    if (merged === base) return new Set();
    return new Set((await mirror.tree(merged)) === (await mirror.tree(commit)) ? found : await find(merged));
  }
  const accepted = await fetchAccepted();
  const allowed = await findIn(accepted);
  const others = heads.filter((head) => !accepted.includes(head));
  for (const top of accepted) {
    for (const below of await listAncestors(mirror, top, others)) {
      const inherited = await findIn(await listAncestors(mirror, below, accepted));
      for (const name of await findIn([below])) if (!inherited.has(name)) allowed.delete(name);
    }
  }
  return found.filter((name) => !allowed.has(name));
}
