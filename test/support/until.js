import { setTimeout as sleep } from "node:timers/promises";

const TIMEOUT_MS = 90_000;
const MIN_INTERVAL_MS = 50;
const MAX_INTERVAL_MS = 500;
const MAX_WAIT_FOR_CHANGE_MS = 2000;

/**
 * Polls until `find` returns a truthy value, and returns it. `describe` names the value in the timeout's message.
 * Polling takes processor time from the work that it waits for, so the interval grows. With `getVersion`, a cheap
 * value that changes whenever the answer might, it also waits for that value to change.
 */
export async function until(describe, find, getVersion) {
  const start = Date.now();
  for (;;) {
    const [polledAt, version] = [Date.now(), getVersion?.()];
    let cause;
    try {
      const found = await find();
      if (found) return found;
    } catch (error) {
      cause = error;
    }
    const elapsed = polledAt - start;
    if (elapsed > TIMEOUT_MS) {
      const what = typeof describe === "string" ? describe : await describe();
      throw new Error(`Timed out waiting for ${what}`, { cause });
    }
    await sleep(Math.min(getVersion ? 300 : MAX_INTERVAL_MS, MIN_INTERVAL_MS + elapsed / 4));
    if (!getVersion) continue;
    while (getVersion() === version && Date.now() - polledAt < MAX_WAIT_FOR_CHANGE_MS)
      await sleep(MIN_INTERVAL_MS);
  }
}
