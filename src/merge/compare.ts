import { Combiner } from "./combiner.ts";
import type { Batch, Comparison, Pair } from "./contract.ts";
import { findCandidatePairs } from "./candidate-pairs.ts";
import { without } from "./paths.ts";
import { ensureCommit, mergeOntoBase, type MergedBranch } from "./onto-base.ts";

/** Each pair with its files in conflict. Only those that the cache lacks are merged. */
async function mergePairs(combiner: Combiner, pairs: [MergedBranch, MergedBranch][]) {
  const cache = combiner.batch.comparisonCache?.pairs;
  const results = await Promise.all(
    pairs.map(async ([older, newer]) => {
      const key = older.key + newer.key;
      return { older, newer, key, clashing: await cache?.get(key) };
    }),
  );
  const lacking = results.filter(({ clashing }) => clashing === undefined);
  const commits: [string, string][] = [];
  for (const { older, newer } of lacking) {
    commits.push([await ensureCommit(combiner, older), await ensureCommit(combiner, newer)]);
  }
  const found = await combiner.conflicts(commits);
  await Promise.all(
    lacking.map(async (result, index) => {
      result.clashing = found[index] ?? [];
      await cache?.set(result.key, result.clashing);
    }),
  );
  return results;
}

export async function compareMerged(combiner: Combiner, placed: MergedBranch[]): Promise<Comparison> {
  const conflicts = placed.flatMap((branch) => branch.conflicts);
  const overlaps: Pair[] = [];
  // Parents come first, so a conflict is blamed on the lowest pair that has it.
  for (const { older, newer, clashing = [] } of await mergePairs(
    combiner,
    findCandidatePairs(combiner, placed),
  )) {
    const between: Pair["between"] = [older.name, newer.name];
    const involved = combiner.stacks.withParents(between);
    const blamed = conflicts.filter((pair) => pair.between.every((name) => involved.includes(name)));
    const explained = [...older.conflicted, ...newer.conflicted, ...blamed.flatMap(({ files }) => files)];
    const files = without(clashing, explained);
    const shared = without(older.changed, [...without(older.changed, newer.changed), ...explained]);
    if (files.length > 0) conflicts.push({ between, files });
    else if (shared.length > 0) overlaps.push({ between, files: [...new Set(shared)].toSorted() });
  }
  return { conflicts, overlaps };
}

export async function compare(batch: Batch): Promise<Comparison> {
  const drafter = (await Combiner.open(batch)).forDrafts();
  return compareMerged(drafter, await mergeOntoBase(drafter));
}
