/** A tool, a service's template or the installers' cache. */
export interface Stored {
  path: string;
  bytes: number;
  usedAt: number;
}

/**
 * What to remove so that `neededBytes` more fit, least recently used first. What was used at or after `inUseSince`
 * stays. Undefined if no choice makes enough room, so that nothing is removed in vain.
 */
export function chooseEvictions<Item extends Stored>(
  items: Item[],
  { maxBytes, neededBytes, inUseSince }: { maxBytes: number; neededBytes: number; inUseSince: number },
): Item[] | undefined {
  let excess = items.reduce((sum, { bytes }) => sum + bytes, neededBytes) - maxBytes;
  const chosen = [];
  for (const item of items.toSorted((one, other) => one.usedAt - other.usedAt)) {
    if (excess <= 0 || item.usedAt >= inUseSince) break;
    chosen.push(item);
    excess -= item.bytes;
  }
  return excess <= 0 ? chosen : undefined;
}
