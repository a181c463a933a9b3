import { setTimeout as pause } from "node:timers/promises";

const PATIENCE = 90_000;

/**
 * Waits until `find` gives something, and gives that. `describe` says what was missed. It asks ever more rarely,
 * since asking takes processor time from what is waited for.
 */
export async function until(describe, find) {
  const start = Date.now();
  for (;;) {
    const waited = Date.now() - start;
    let cause;
    try {
      const found = await find();
      if (found) return found;
    } catch (error) {
      cause = error;
    }
    if (waited > PATIENCE) {
      throw new Error(`Waited in vain for ${typeof describe === "string" ? describe : await describe()}`, {
        cause,
      });
    }
    await pause(Math.min(500, 100 + waited / 4));
  }
}
