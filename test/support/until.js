import { setTimeout as pause } from "node:timers/promises";

const PATIENCE = 90_000;
const GLANCE = 50;
const WITHOUT_NEWS = 2000;

/**
 * Waits until `find` gives something, and gives that. `describe` says what was missed. Asking takes processor time
 * from what is waited for, so it asks ever more rarely, or when `news()` has changed if that is given.
 */
export async function until(describe, find, news) {
  const start = Date.now();
  for (;;) {
    const [asked, known] = [Date.now(), news?.()];
    let cause;
    try {
      const found = await find();
      if (found) return found;
    } catch (error) {
      cause = error;
    }
    if (asked - start > PATIENCE) {
      throw new Error(`Waited in vain for ${typeof describe === "string" ? describe : await describe()}`, {
        cause,
      });
    }
    await pause(Math.min(news ? 300 : 500, GLANCE + (asked - start) / 4));
    if (news) while (news() === known && Date.now() - asked < WITHOUT_NEWS) await pause(GLANCE);
  }
}
