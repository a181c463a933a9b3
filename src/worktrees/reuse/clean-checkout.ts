import type { RepoResources } from "../checkout/dirs.ts";
import { priorityNow } from "../checkout/write-queue.ts";
import type { CleanCheckout, SpareSource } from "../contract.ts";
import { createCleanDirs, runSetup } from "../setup/setup.ts";
import type { CheckPool, Loan } from "./check-pool.ts";

/** A checkout for checks. With a `source`, its files come from the pool where that is possible. */
export async function openCleanCheckout(
  resources: RepoResources,
  commit: string,
  pool: CheckPool,
  source?: SpareSource,
): Promise<CleanCheckout> {
  const { writeQueue, scratch } = resources;
  let loan: Loan | undefined;
  const { dirs, state, missing } = await createCleanDirs(resources, commit, {
    findFiles: async (extras) => (loan = source && (await pool.borrow(resources, commit, extras, source))),
  });
  const isSetUp = loan?.source.setup !== undefined;
  state.first = !isSetUp;
  return {
    mounts: dirs.mounts,
    missing,
    async setUp(setup) {
      if (isSetUp && dirs.untouched) return { kind: "copied" };
      const { result, leftovers } = await runSetup(dirs, state, setup);
      state.leftovers = leftovers;
      state.first = false;
      return result;
    },
    run: (...launch) => dirs.run(...launch),
    remove: () =>
      loan
        ? pool.giveBack(dirs, loan)
        : writeQueue.add(() => scratch.release(dirs.folder), { priority: priorityNow({ background: true }) }),
  };
}
