import type { Combiner } from "./combiner.ts";
import { foldersOf } from "./paths.ts";
import type { Placed } from "./onto-base.ts";

function shares(one: Set<string>, other: Set<string>): boolean {
  if (one.size > other.size) return shares(other, one);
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
export function findMeetings(combiner: Combiner, placed: Placed[]): [Placed, Placed][] {
  const { stacks } = combiner;
  const reaches = placed.map((branch) => ({
    branch,
    paths: new Set(branch.touched),
    folders: new Set(branch.touched.flatMap(foldersOf)),
    commits: new Set(combiner.commitsOf(stacks.whole([branch.name]))),
  }));
  return reaches.flatMap((newer, index) =>
    reaches
      .slice(0, index)
      .filter(
        (older) =>
          shares(older.paths, newer.paths) ||
          shares(older.paths, newer.folders) ||
          shares(older.folders, newer.paths) ||
          shares(older.commits, newer.commits),
      )
      .filter((older) => !stacks.isOn(newer.branch.name, older.branch.name))
      .map((older): [Placed, Placed] => [older.branch, newer.branch]),
  );
}
