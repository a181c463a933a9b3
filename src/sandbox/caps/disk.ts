import { statfs } from "node:fs/promises";

/** For a checkout that was large from the start. It also leaves an agent the time to delete what is too much. */
const FIRST_MEASURE_MS = 30_000;
/** For growth that a deletion elsewhere on the disk has hidden. */
const REMEASURE_MS = 10 * 60_000;
/** After measuring, this many times as long goes by without. */
const REST_FACTOR = 20;

/**
 * Gives a function that tells whether the folders are over the cap. Measuring them walks every file, but the free
 * space of their disk costs one call. So they are measured when the disk has filled by as much as they had left.
 */
export function createDiskCheck(
  folder: string,
  cap: number,
  measure: () => Promise<number | undefined>,
  now = () => performance.now(),
): () => Promise<boolean> {
  const freeSpace = () =>
    statfs(folder).then(
      ({ bfree, bsize }) => bfree * bsize,
      () => 0,
    );
  let free = freeSpace();
  let remaining = cap;
  let [due, restUntil] = [now() + FIRST_MEASURE_MS, 0];
  return async () => {
    const before = await free;
    free = freeSpace();
    remaining -= Math.max(0, before - (await free));
    const start = now();
    if (start < restUntil || (remaining >= 0 && start < due)) return false;
    const size = await measure();
    [due, restUntil] = [now() + REMEASURE_MS, now() + REST_FACTOR * (now() - start)];
    remaining = cap - (size ?? 0);
    return remaining < 0;
  };
}
