import type { Combiner } from "./combiner.ts";
import { parentFolders } from "./paths.ts";
import type { MergedBranch } from "./onto-base.ts";

function intersects(one: Set<string>, other: Set<string>): boolean {
  if (one.size > other.size) return intersects(other, one);
  for (const item of one) if (other.has(item)) return true;
  return false;
}

/**
 * The pairs that could conflict or overlap, the older first and parents before children. The rest need no merge.
 *
 * Two placements that share no commit beyond the base have it as their only merge base, so what each touches is all
 * that git sees. They can then meet only at one path, or where one's path is a folder of the other's. A rename
 * touches both of its names, and git takes a folder for renamed only when it is gone, which touches the folder.
 */
export function findCandidatePairs(
  combiner: Combiner,
  placed: MergedBranch[],
): [MergedBranch, MergedBranch][] {
  const { stacks } = combiner;
  const reaches = placed.map((branch) => ({
    branch,
    paths: new Set(branch.touched),
    folders: new Set(branch.touched.flatMap(parentFolders)),
    commits: new Set(combiner.newCommits(stacks.withParents([branch.name]))),
  }));
  return reaches.flatMap((newer, index) =>
    reaches
      .slice(0, index)
      .filter(
        (older) =>
          intersects(older.paths, newer.paths) ||
          intersects(older.paths, newer.folders) ||
          intersects(older.folders, newer.paths) ||
          intersects(older.commits, newer.commits),
      )
      .filter((older) => !stacks.isOn(newer.branch.name, older.branch.name))
      .map((older): [MergedBranch, MergedBranch] => [older.branch, newer.branch]),
  );
}
