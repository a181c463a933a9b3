import { Combiner } from "./combiner.ts";
import { comparePlaced } from "./compare.ts";
import type { Proof, Search } from "./contract.ts";
import { place } from "./onto-base.ts";
import { search } from "./search/search.ts";

/** The first of `merged` after which `name` no longer merges. */
async function obstacle(combiner: Combiner, merged: string[], name: string): Promise<string> {
  for (const [index, other] of merged.entries()) {
    const names = combiner.stacks.whole([...merged.slice(0, index + 1), name]);
    if ((await combiner.combine(names)).troubled !== undefined) return other;
  }
  return combiner.batch.base.name;
}

export async function prove(request: Search): Promise<Proof> {
  const combiner = await Combiner.open(request);
  const drafter = combiner.drafter();
  const placed = await place(drafter);
  const comparison = await comparePlaced(drafter, placed);
  const found = await search({
    base: request.base.name,
    stacks: combiner.stacks,
    conflicts: comparison.conflicts,
    changed: new Map(placed.map(({ name, changed }) => [name, changed])),
    cache: request.cache,
    mostRuns: request.mostRuns,
    knownFailing: request.knownFailing,
    check: (trial) => request.check(trial),
    obstacle: (merged, name) => obstacle(combiner, merged, name),
    async build(names) {
      const combination = await combiner.combine(names);
      return combination.troubled === undefined ? combination : undefined;
    },
  });
  return { ...comparison, ...found };
}
