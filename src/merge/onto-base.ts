import { decodePath } from "../worktrees/git/paths.ts";
import { mapCached, zip } from "./batching.ts";
import type { Combiner } from "./combiner.ts";
import type { BranchOnBase, Pair } from "./contract.ts";
import { listPaths, toConflict, without } from "./paths.ts";

export interface MergedBranch extends BranchOnBase {
  name: string;
  /** The cache key: all that the merge depends on. */
  key: string;
  fromCache: boolean;
}

async function conflictsBelow(combiner: Combiner, name: string): Promise<Pair[]> {
  const below = combiner.stacks.below(name);
  const { conflict = [], justSettled = [] } = await combiner.combine([...below, name]);
  const found = { real: conflict, settled: justSettled };
  const blame = (older: string, files: string[]) =>
    toConflict([older, name], files, found, combiner.batch.settle !== undefined);
  let left = without(listPaths(found), (await combiner.combine(below)).conflicted ?? []);
  if (left.length === 0) return [];
  const direct = await combiner.conflicts(below.map((parent) => [combiner.tip(parent), combiner.tip(name)]));
  const pairs: Pair[] = [];
  for (const [parent, withParent] of zip(below, direct)) {
    const files = left.filter((file) =>
      (conflict.includes(file) ? withParent.real : listPaths(withParent)).includes(file),
    );
    if (files.length > 0) pairs.push(blame(parent, files));
    left = without(left, files);
  }
  return left.length === 0 ? pairs : [blame(combiner.batch.base.name, left), ...pairs];
}

async function mergeUncached(combiner: Combiner, names: string[]): Promise<BranchOnBase[]> {
  const { stacks, batch } = combiner;
  await combiner.prepare(names.flatMap((name) => [stacks.below(name), stacks.withParents([name])]));
  const { base } = combiner;
  const merged = [];
  for (const name of names) {
    const before = await combiner.combine(stacks.below(name));
    merged.push({ name, before, after: await combiner.combine(stacks.withParents([name])) });
  }
  const { plumbing } = batch.mirror;
  const own = await plumbing.diffPairs(merged.map(({ before, after }) => [before.tree, after.tree]));
  const all = merged.every(({ before }) => before.tree === base.tree)
    ? own
    : await plumbing.diffPairs(merged.map(({ after }) => [base.tree, after.tree]));

  const results = [];
  for (const [{ name, after }, [{ files }, whole]] of zip(merged, zip(own, all))) {
    results.push({
      commit: after.commit,
      conflicts: await conflictsBelow(combiner, name),
      conflicted: after.conflicted ?? [],
      changed: files.map(decodePath),
      touched: [...new Set([...files, ...whole.files, ...whole.removedFolders])].map(decodePath),
    });
  }
  return results;
}

/** Merges each branch onto the base, unless that is cached. The result is in merge order. */
export async function mergeOntoBase(combiner: Combiner): Promise<MergedBranch[]> {
  const { stacks, batch } = combiner;
  const base = [batch.base.name, combiner.base.commit, batch.settle && Boolean(batch.settle.locker)];
  const branches = stacks.order.map((name) => {
    const tips = stacks.withParents([name]).map((one) => [one, combiner.tip(one)]);
    return { name, key: JSON.stringify([base, ...tips]) };
  });
  const results = await mapCached(branches, batch.comparisonCache?.branches, (uncached) =>
    mergeUncached(
      combiner,
      uncached.map(({ name }) => name),
    ),
  );
  return results.map(({ value, ...branch }) => ({ ...value, ...branch }));
}
