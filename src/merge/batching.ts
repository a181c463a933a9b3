import type { Cache } from "./contract.ts";

/** Gives each item its value. Those that the cache lacks are computed in one call, and then cached. */
export async function mapCached<Item extends { key: string }, Value>(
  items: Item[],
  cache: Cache<Value> | undefined,
  compute: (uncached: Item[]) => Promise<Value[]>,
) {
  const cached = await Promise.all(items.map(async ({ key }) => cache?.get(key)));
  const uncached = items.filter((_, index) => cached[index] === undefined);
  const computed = new Map(zip(uncached, await compute(uncached)));
  await Promise.all([...computed].map(async ([{ key }, value]) => cache?.set(key, value)));
  const values = items.map((item, index) => cached[index] ?? computed.get(item));
  return zip(items, values).map(([item, value]) => ({ ...item, value, fromCache: !computed.has(item) }));
}

/** Pairs each input of a batched git command with its result. */
export function zip<Input, Result>(inputs: Input[], results: (Result | undefined)[]): [Input, Result][] {
  return inputs.map((input, index) => {
    const result = results[index];
    if (result === undefined) throw new Error(`Git gave ${results.length} of ${inputs.length} answers.`);
    return [input, result];
  });
}
