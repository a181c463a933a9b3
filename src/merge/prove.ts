import { Combiner } from "./combiner.ts";
import { compareMerged, withoutSettled } from "./compare.ts";
import type { Comparison, Pair } from "./contract.ts";
import type { Proof, SearchRequest } from "./search/contract.ts";
import { mergeOntoBase } from "./onto-base.ts";
import { search } from "./search/search.ts";

/** The first of `merged` after which `name` no longer merges. */
async function findBlocker(combiner: Combiner, merged: string[], name: string): Promise<string> {
  // A package manager may decline a lockfile that the comparison took on trust.
  const alone = await combiner.combine(combiner.stacks.withParents([name]));
  if (alone.conflicted !== undefined) return combiner.batch.base.name;
  for (const [index, other] of merged.entries()) {
    const names = combiner.stacks.withParents([...merged.slice(0, index + 1), name]);
    if ((await combiner.combine(names)).conflicted !== undefined) return other;
  }
  return combiner.batch.base.name;
}

/** Adds the pairs whose lockfile the comparison took on trust, and the package manager declined. */
async function addDeclined(combiner: Combiner, comparison: Comparison, held: Proof["held"]) {
  let { conflicts, overlaps } = comparison;
  for (const { name, by } of combiner.batch.settle ? held.filter(({ why }) => why === "conflict") : []) {
    const isOther = ({ between }: Pair) => !between.includes(name) || !between.includes(by);
    if (!conflicts.every(isOther)) continue;
    const names = by === combiner.batch.base.name ? [name] : [by, name];
    const { conflict: files } = await combiner.combine(combiner.stacks.withParents(names));
    if (!files) continue;
    conflicts = [...conflicts, { between: [by, name], files }];
    overlaps = overlaps.filter(isOther);
  }
  return { conflicts, overlaps };
}

export async function prove(request: SearchRequest): Promise<Proof> {
  const combiner = await Combiner.open(request);
  const scratch = combiner.forScratch();
  const merged = await mergeOntoBase(scratch);
  const comparison = withoutSettled(await compareMerged(scratch, merged));
  const found = await search({
    ...request,
    base: request.base.name,
    stacks: combiner.stacks,
    conflicts: comparison.conflicts,
    changed: new Map(merged.map(({ name, changed }) => [name, changed])),
    findBlocker: (merged, name) => findBlocker(combiner, merged, name),
    async build(names) {
      const combination = await combiner.combine(names);
      return combination.conflicted === undefined ? combination : undefined;
    },
  });
  const { settled } = await combiner.combine(found.passing);
  return { ...(await addDeclined(combiner, comparison, found.held)), ...found, ...(settled && { settled }) };
}
