import { vi } from "vitest";

/** Waits until `find` gives something, and gives that. `describe` says what was missed. */
export function until(describe, find) {
  return vi.waitFor(
    async () => {
      const found = await find();
      if (!found)
        throw new Error(`Waited in vain for ${typeof describe === "string" ? describe : await describe()}`);
      return found;
    },
    { timeout: 60_000, interval: 125 },
  );
}
