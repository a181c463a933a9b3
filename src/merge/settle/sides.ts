/** `older` is the base or the older branch, whichever of them git calls "ours". */
export interface Sides<Value> {
  ancestor: Value;
  older: Value;
  newer: Value;
}

export const SIDES = ["older", "newer"] as const;

/** The value of the side that changed it. Undefined when they changed it in different ways. */
export function pickChanged<Value>({ ancestor, older, newer }: Sides<Value>): Value | undefined {
  if (older === ancestor) return newer;
  return newer === ancestor || newer === older ? older : undefined;
}

export type Matched<Item> = { older: Item; newer?: Item } | { older?: undefined; newer: Item };

/**
 * Two lists as one, in which both keep their order and items with the same key are matched. Between two matches, the
 * older's items come first. Undefined when the lists have their shared items in different orders.
 */
export function interleave<Item extends { key: string }>(
  olders: Item[],
  newers: Item[],
): Matched<Item>[] | undefined {
  const places = new Map<string, number[]>();
  for (const [index, { key }] of olders.entries()) places.set(key, [...(places.get(key) ?? []), index]);
  const runs: Matched<Item>[][] = [];
  let waiting: Matched<Item>[] = [];
  let next = 0;
  for (const newer of newers) {
    const place = places.get(newer.key)?.shift() ?? -1;
    const older = olders[place];
    if (older === undefined) waiting.push({ newer });
    else if (place < next) return undefined;
    else {
      runs.push(olders.slice(next, place).map(onlyOlder), waiting, [{ older, newer }]);
      [waiting, next] = [[], place + 1];
    }
  }
  return [...runs.flat(), ...olders.slice(next).map(onlyOlder), ...waiting];
}

const onlyOlder = <Item>(older: Item) => ({ older });
