import { expect, test, vi } from "vitest";
import { Fallbacks, invalidateFallback } from "../../src/github/config/fallbacks.ts";

test("the fallback config is fetched again after a push, also if the shared cache was emptied since", async () => {
  const values = new Map();
  const cache = {
    get: async (name) => values.get(name),
    set: async (name, value) => values.set(name, value),
  };
  const open = vi.fn();
  const fallbacks = new Fallbacks(open, cache);

  await fallbacks.get("acme");
  await invalidateFallback(cache, "acme/shop");
  await fallbacks.get("acme");
  expect(open).toHaveBeenCalledTimes(1);

  await invalidateFallback(cache, "Acme/.github");
  values.clear();
  await fallbacks.get("acme");
  expect(open).toHaveBeenCalledTimes(2);
});
