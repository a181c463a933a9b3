import { Combiner } from "./combiner.ts";
import type { Batch, Comparison, Pair } from "./contract.ts";

/** A branch as it merges into the base, after all that it is stacked on. */
interface Placed {
  name: string;
  commit: string;
  changed: string[];
  /** Files that are in conflict already, which no pair is blamed for. */
  troubled: string[];
}

const without = (files: string[], others: string[]) => files.filter((file) => !others.includes(file));

/** A branch's conflicts with the base, and with commits that a branch below it has gained. */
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

export async function compareWith(combiner: Combiner): Promise<Comparison> {
  const { stacks } = combiner;
  const conflicts: Pair[] = [];
  const overlaps: Pair[] = [];
  const placed: Placed[] = [];
  const pairs: [Placed, Placed][] = [];
  for (const name of stacks.order) {
    conflicts.push(...(await conflictsBelow(combiner, name)));
    const { commit, troubled = [] } = await combiner.combine(stacks.whole([name]));
    const newer = { name, commit, troubled, changed: await combiner.ownFiles(name) };
    for (const older of placed) if (!stacks.isOn(name, older.name)) pairs.push([older, newer]);
    placed.push(newer);
  }

  const results = await combiner.conflicts(pairs.map(([older, newer]) => [older.commit, newer.commit]));
  // Parents come first, so a conflict is blamed on the lowest pair that has it.
  for (const [index, [older, newer]] of pairs.entries()) {
    const between: Pair["between"] = [older.name, newer.name];
    const involved = stacks.whole(between);
    const blamed = conflicts.filter((pair) => pair.between.every((name) => involved.includes(name)));
    const explained = [...older.troubled, ...newer.troubled, ...blamed.flatMap(({ files }) => files)];
    const files = without(results[index] ?? [], explained);
    const shared = without(
      older.changed.filter((file) => newer.changed.includes(file)),
      explained,
    );
    if (files.length > 0) conflicts.push({ between, files });
    else if (shared.length > 0) overlaps.push({ between, files: [...new Set(shared)].toSorted() });
  }
  return { conflicts, overlaps };
}

export async function compare(batch: Batch): Promise<Comparison> {
  return compareWith(await Combiner.open(batch));
}
