import { mapCached } from "./batching.ts";
import { findCandidatePairs } from "./candidate-pairs.ts";
import { Combiner } from "./combiner.ts";
import type { Batch, Comparison, Pair } from "./contract.ts";
import { ensureCommit, type MergedBranch, mergeOntoBase } from "./onto-base.ts";
import { without } from "./paths.ts";

/** The files in conflict for each pair. */
async function mergePairs(combiner: Combiner, pairs: Record<"older" | "newer", MergedBranch>[]) {
  const commits: [string, string][] = [];
  for (const { older, newer } of pairs) {
    commits.push([await ensureCommit(combiner, older), await ensureCommit(combiner, newer)]);
  }
  return (await combiner.conflicts(commits)).map((files = []) => files);
}

export async function compareMerged(combiner: Combiner, merged: MergedBranch[]): Promise<Comparison> {
  const conflicts = merged.flatMap((branch) => branch.conflicts);
  const overlaps: Pair[] = [];
  const pairs = findCandidatePairs(combiner, merged).map((pair) => ({
    ...pair,
    key: pair.older.key + pair.newer.key,
  }));
  const cache = combiner.batch.comparisonCache?.pairs;
  const results = await mapCached(pairs, cache, (uncached) => mergePairs(combiner, uncached));
  // Parents come first, so a conflict is blamed on the lowest pair that has it.
  for (const { older, newer, value: conflicted } of results) {
    const between: Pair["between"] = [older.name, newer.name];
    const involved = combiner.stacks.withParents(between);
    const blamed = conflicts.filter((pair) => pair.between.every((name) => involved.includes(name)));
    const explained = [...older.conflicted, ...newer.conflicted, ...blamed.flatMap(({ files }) => files)];
    const files = without(conflicted, explained);
    const shared = without(older.changed, [...without(older.changed, newer.changed), ...explained]);
    if (files.length > 0) conflicts.push({ between, files });
    else if (shared.length > 0) overlaps.push({ between, files: [...new Set(shared)].toSorted() });
  }
  return { conflicts, overlaps };
}

export async function compare(batch: Batch): Promise<Comparison> {
  const scratch = (await Combiner.open(batch)).forScratch();
  return compareMerged(scratch, await mergeOntoBase(scratch));
}
