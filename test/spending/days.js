import { expect } from "vitest";
import { DAY_MS, formatDay } from "../../src/threads/model/usage.ts";

/** Days begin at midnight, UTC, so a test of today waits if that is near. */
export const waitForLongDay = (needed = 180_000) =>
  expect.poll(() => Date.now() % DAY_MS, { timeout: needed + 10_000 }).toBeLessThan(DAY_MS - needed);

/** Makes all that a repository has spent one day older. The ledger goes by Redis's clock, which no test can move. */
export async function passMidnight(redis, repo) {
  for (const key of (await redis.keys(`coppice:spent:${repo}:????-??-??*`)).toSorted())
    await redis.rename(
      key,
      key.replace(/\d{4}-\d\d-\d\d/, (day) => formatDay(Date.parse(day) - DAY_MS)),
    );
}
