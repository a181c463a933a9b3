import { statfs } from "node:fs/promises";

/** Catches a checkout that was too large from the start, and leaves the agent time to delete files. */
const FIRST_MEASURE_MS = 30_000;
/** Catches growth that was hidden by a deletion elsewhere on the disk. */
const REMEASURE_MS = 10 * 60_000;
/** After a measurement, there is no other for this many times its duration. */
const REST_FACTOR = 20;

/**
 * Returns a function that tells whether the folders exceed the cap. Measuring them visits every file, while reading the
 * disk's free space is one call. So they are measured when the disk has lost as much space as they had left.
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
