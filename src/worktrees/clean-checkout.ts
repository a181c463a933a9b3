import type { Checkout } from "./contract.ts";
import { rankNow } from "./checkout/priority-semaphore.ts";
import type { SetupCache } from "./setup/cache.ts";
import { createCleanDirs, runSetup, type SetupState } from "./setup/setup.ts";
import type { RepoResources } from "./checkout/dirs.ts";

export async function openCleanCheckout(
  grounds: RepoResources,
  cache: SetupCache,
  commit: string,
): Promise<Checkout> {
  const { site, lacks } = await createCleanDirs(grounds, commit, "undeclared");
  let standing: SetupState = { work: { head: commit, files: commit }, leftovers: [], first: true };
  return {
    mounts: site.mounts,
    missing: lacks,
    async setUp(setup) {
      const { result, leftovers } = await runSetup(site, cache, standing, setup);
      standing = { ...standing, leftovers, first: false };
      return result;
    },
    run: (...launch) => site.run(...launch),
    remove: () =>
      grounds.writeSlots.run(rankNow({ background: true }), () => grounds.scratch.release(site.folder)),
  };
}
