import type { Checkout } from "./contract.ts";
import { rankNow } from "./checkout/priority-semaphore.ts";
import type { SetupCache } from "./setup/cache.ts";
import { cleanSite, setUpSite, type Standing } from "./setup/setup.ts";
import type { Grounds } from "./checkout/dirs.ts";

export async function openCheckout(grounds: Grounds, cache: SetupCache, commit: string): Promise<Checkout> {
  const { site, lacks } = await cleanSite(grounds, commit, "undeclared");
  let standing: Standing = { work: { head: commit, files: commit }, leftovers: [], first: true };
  return {
    place: site.place,
    lacks,
    async setUp(setup) {
      const { result, leftovers } = await setUpSite(site, cache, standing, setup);
      standing = { ...standing, leftovers, first: false };
      return result;
    },
    run: (...launch) => site.run(...launch),
    remove: () =>
      grounds.lanes.take(rankNow({ background: true }), () => grounds.scratch.release(site.folder)),
  };
}
