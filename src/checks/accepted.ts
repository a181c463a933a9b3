import type { Mirror } from "../worktrees/contract.ts";
import { AUTHOR } from "../worktrees/git/git.ts";

// A writer accepts what one branch weakens. That covers no other branch, not even one that it is stacked on.

/** Branches that are merged into a base. */
export interface Combination {
  commit: string;
  /** Their heads. It is called only if the commit weakens the checks. */
  fetchHeads(this: void): Promise<{ commit: string; isAccepted: boolean }[]>;
}

async function sortHeads({ fetchHeads }: Combination) {
  const heads = await fetchHeads();
  const list = (wanted: boolean) =>
    heads.flatMap(({ commit, isAccepted }) => (isAccepted === wanted ? commit : []));
  return { accepted: list(true), others: list(false) };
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
  combination: Combination,
  find: (from: string, to: string) => Promise<string[]>,
): Promise<string[]> {
  const found = await find(base, combination.commit);
  if (found.length === 0) return found;
  const { accepted, others } = await sortHeads(combination);
  if (accepted.length === 0) return found;
  async function findIn(heads: string[]): Promise<string[]> {
    const names = [];
    for (const head of heads) {
      let from = (await mirror.mergeBase(base, head)) ?? base;
      for (const below of await listAncestors(mirror, head, [...accepted, ...others]))
        if (await mirror.isAncestor(from, below)) from = below;
      names.push(...(await find(from, head)));
    }
    return names;
  }
  const [allowed, unaccepted] = [await findIn(accepted), await findIn(others)];
  return found.filter((name) => !allowed.includes(name) || unaccepted.includes(name));
}

/** The same where `find` takes a run of the checks, and so is not called for each branch. */
export async function findInUnacceptedRuns(
  mirror: Mirror,
  base: string,
  combination: Combination,
  find: (commit: string) => Promise<string[]>,
): Promise<string[]> {
  const { commit } = combination;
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
  const { accepted, others } = await sortHeads(combination);
  const allowed = await findIn(accepted);
  for (const top of accepted) {
    for (const below of await listAncestors(mirror, top, others)) {
      const inherited = await findIn(await listAncestors(mirror, below, accepted));
      for (const name of await findIn([below])) if (!inherited.has(name)) allowed.delete(name);
    }
  }
  return found.filter((name) => !allowed.has(name));
}
