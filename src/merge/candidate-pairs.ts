import type { Combiner } from "./combiner.ts";
import type { MergedBranch } from "./onto-base.ts";
import { parentFolders } from "./paths.ts";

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
export function findCandidatePairs(combiner: Combiner, merged: MergedBranch[]) {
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
      .map((older) => ({ older: older.branch, newer: newer.branch })),
  );
}
