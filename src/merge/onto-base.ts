import { readable } from "../worktrees/git/paths.ts";
import type { Combiner } from "./combiner.ts";
import type { Pair, Placement } from "./contract.ts";
import { without } from "./paths.ts";
import { zip } from "./zip.ts";

export interface Placed extends Placement {
  name: string;
  /** All that the placement depends on. */
  key: string;
  /** Whether it comes from the cache, so that another mirror may have made its commit. */
  recalled: boolean;
}

async function conflictsBelow(combiner: Combiner, name: string): Promise<Pair[]> {
  const below = combiner.stacks.below(name);
  const { conflict = [] } = await combiner.combine([...below, name]);
  let left = without(conflict, (await combiner.combine(below)).troubled ?? []);
  if (left.length === 0) return [];
  const direct = await combiner.conflicts(below.map((parent) => [combiner.tip(parent), combiner.tip(name)]));
  const pairs: Pair[] = [];
  for (const [index, parent] of below.entries()) {
    const files = left.filter((file) => direct[index]?.includes(file));
    if (files.length > 0) pairs.push({ between: [parent, name], files });
    left = without(left, files);
  }
  return left.length === 0 ? pairs : [{ between: [combiner.batch.base.name, name], files: left }, ...pairs];
}

async function placeAnew(combiner: Combiner, names: string[]): Promise<Map<string, Placement>> {
  const { stacks, batch } = combiner;
  await combiner.prepare(names.flatMap((name) => [stacks.below(name), stacks.whole([name])]));
  const base = await combiner.combine([]);
  const merged = [];
  for (const name of names) {
    const before = await combiner.combine(stacks.below(name));
    merged.push({ name, before, after: await combiner.combine(stacks.whole([name])) });
  }
  const { plumbing } = batch.mirror;
  const own = await plumbing.differences(merged.map(({ before, after }) => [before.tree, after.tree]));
  const all = merged.every(({ before }) => before.tree === base.tree)
    ? own
    : await plumbing.differences(merged.map(({ after }) => [base.tree, after.tree]));

  const placements = new Map<string, Placement>();
  for (const [{ name, after }, [{ files }, whole]] of zip(merged, zip(own, all))) {
    placements.set(name, {
      commit: after.commit,
      conflicts: await conflictsBelow(combiner, name),
      troubled: after.troubled ?? [],
      changed: files.map(readable),
      touched: [...new Set([...files, ...whole.files, ...whole.removedFolders])].map(readable),
    });
  }
  return placements;
}

/** Every branch, in the order of the merges. Only those that the cache lacks are merged. */
export async function place(combiner: Combiner): Promise<Placed[]> {
  const { stacks, batch } = combiner;
  const cache = batch.compared?.placements;
  const base = [batch.base.name, (await combiner.combine([])).commit];
  const looked = await Promise.all(
    stacks.order.map(async (name) => {
      const key = JSON.stringify([base, ...stacks.whole([name]).map((one) => [one, combiner.tip(one)])]);
      return { name, key, kept: await cache?.get(key) };
    }),
  );
  const lacking = looked.filter(({ kept }) => kept === undefined).map(({ name }) => name);
  const made = await placeAnew(combiner, lacking);
  return Promise.all(
    looked.map(async ({ name, key, kept }) => {
      const placement = kept ?? made.get(name);
      if (placement === undefined) throw new Error(`${name} was not merged into the base.`);
      if (kept === undefined) await cache?.set(key, placement);
      return { ...placement, name, key, recalled: kept !== undefined };
    }),
  );
}

/** The commit of a placement, which is made again if this mirror lacks it. */
export async function commitOf(combiner: Combiner, { name, commit, recalled }: Placed): Promise<string> {
  if (!recalled || (await combiner.batch.mirror.has(commit))) return commit;
  return (await combiner.combine(combiner.stacks.whole([name]))).commit;
}
