import { mapCached } from "./batching.ts";
import { Combiner } from "./combiner.ts";
import type { Batch, Comparison, Pair } from "./contract.ts";
import { type MergedBranch, mergeOntoBase } from "./onto-base.ts";
import { listPaths, listRealFiles, parentFolders, toConflict, without } from "./paths.ts";
import { isChangelog, isLockfile } from "./settle/kinds.ts";

function intersects(one: Set<string>, other: Set<string>): boolean {
  if (one.size > other.size) return intersects(other, one);
  for (const item of one) if (other.has(item)) return true;
  return false;
}

/**
 * The pairs that could conflict or overlap, the older first and parents before children. The rest need no merge. If two
 * branches share no commit beyond the base, it is their only merge base, so git sees only the paths that each touches.
 * They can then conflict only at the same path, or where one's path is a folder of the other's. A rename touches both
 * names, and git treats a folder as renamed only when it is gone, which touches the folder.
 */
function findCandidatePairs(combiner: Combiner, merged: MergedBranch[]) {
  const { stacks } = combiner;
  const footprints = merged.map((branch) => ({
    branch,
    paths: new Set(branch.touched),
    folders: new Set(branch.touched.flatMap(parentFolders)),
    commits: new Set(combiner.newCommits(stacks.withParents([branch.name]))),
  }));
  return footprints.flatMap((newer, index) =>
    footprints
      .slice(0, index)
      .filter(
        (older) =>
          intersects(older.paths, newer.paths) ||
          intersects(older.paths, newer.folders) ||
          intersects(older.folders, newer.paths) ||
          intersects(older.commits, newer.commits),
      )
      .filter((older) => !stacks.isOn(newer.branch.name, older.branch.name))
      .map((older) => ({
        older: older.branch,
        newer: newer.branch,
        key: older.branch.key + newer.branch.key,
      })),
  );
}

/** The files in conflict for each pair. */
async function mergePairs(combiner: Combiner, pairs: Record<"older" | "newer", MergedBranch>[]) {
  // A cached merge may have been made in another mirror, and is then made again.
  async function ensureCommit({ name, commit, fromCache }: MergedBranch) {
    if (!fromCache || (await combiner.batch.mirror.has(commit))) return commit;
    return (await combiner.combine(combiner.stacks.withParents([name]))).commit;
  }
  const commits: [string, string][] = [];
  for (const { older, newer } of pairs) commits.push([await ensureCommit(older), await ensureCommit(newer)]);
  return combiner.conflicts(commits);
}

export async function compareMerged(combiner: Combiner, merged: MergedBranch[]): Promise<Comparison> {
  const conflicts = merged.flatMap((branch) => branch.conflicts);
  const overlaps: Pair[] = [];
  const pairs = findCandidatePairs(combiner, merged);
  const { base, settle, comparisonCache } = combiner.batch;
  const cache = comparisonCache?.pairs;
  const results = await mapCached(pairs, cache, (uncached) => mergePairs(combiner, uncached));
  // Parents come first, so a conflict is blamed on the lowest pair that has it.
  for (const { older, newer, value: found } of results) {
    const between: Pair["between"] = [older.name, newer.name];
    const involved = combiner.stacks.withParents(between);
    const blamed = conflicts.filter((pair) => pair.between.every((name) => involved.includes(name)));
    // A file that was settled lower down is whole again, and may really conflict here.
    const explained = [...older.conflicted, ...newer.conflicted, ...blamed.flatMap(listRealFiles)];
    const real = without(found.real, explained);
    const inherited = blamed.flatMap((pair) => (pair.between[0] === base.name ? [] : pair.files));
    const files = [...real, ...without(listPaths({ ...found, real: [] }), [...explained, ...inherited])];
    if (files.length > 0) conflicts.push(toConflict(between, files, found, settle !== undefined));
    const shared = without(older.changed, [...without(older.changed, newer.changed), ...explained]).filter(
      (path) => !isChangelog(path) && !isLockfile(path),
    );
    if (real.length === 0 && shared.length > 0)
      overlaps.push({ between, files: [...new Set(shared)].toSorted() });
  }
  return { conflicts, overlaps };
}

/** Leaves only the conflicts that need an agent, and only the files that do. */
export function withoutSettled({ conflicts, overlaps }: Comparison): Comparison {
  const real = conflicts.filter(({ mechanical }) => !mechanical);
  return {
    conflicts: real.map((pair) => ({ between: pair.between, files: listRealFiles(pair) })),
    overlaps,
  };
}

export async function compare(batch: Batch): Promise<Comparison> {
  const scratch = (await Combiner.open(batch)).forScratch();
  return compareMerged(scratch, await mergeOntoBase(scratch));
}
