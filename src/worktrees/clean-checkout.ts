import type { RepoResources } from "./checkout/dirs.ts";
import { priorityNow } from "./checkout/write-queue.ts";
import type { Checkout } from "./contract.ts";
import type { SetupCache } from "./setup/cache.ts";
import { createCleanDirs, runSetup, type SetupState } from "./setup/setup.ts";

export async function openCleanCheckout(
  resources: RepoResources,
  cache: SetupCache,
  commit: string,
): Promise<Checkout> {
  const { dirs, missing } = await createCleanDirs(resources, commit, "undeclared");
  let setupState: SetupState = { work: { head: commit, files: commit }, leftovers: [], first: true };
  return {
    mounts: dirs.mounts,
    missing,
    async setUp(setup) {
      const { result, leftovers } = await runSetup(dirs, cache, setupState, setup);
      setupState = { ...setupState, leftovers, first: false };
      return result;
    },
    run: (...launch) => dirs.run(...launch),
    remove: () =>
      resources.writeQueue.add(() => resources.scratch.release(dirs.folder), {
        priority: priorityNow({ background: true }),
      }),
  };
}
