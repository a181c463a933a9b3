import type { RepoResources } from "../checkout/dirs.ts";
import type { PlacedExtras } from "../checkout/state.ts";
import { priorityNow } from "../checkout/write-queue.ts";
import type { CleanCheckout, SpareSource } from "../contract.ts";
import { separateLeftoversInSubmodules } from "../extras/submodules.ts";
import { createCleanDirs, runSetup } from "../setup/setup.ts";
import type { CheckPool } from "./check-pool.ts";

/** A checkout for checks. With a `source`, its files come from the pool where that is possible. */
export async function openCleanCheckout(
  resources: RepoResources,
  commit: string,
  pool: CheckPool,
  source?: SpareSource,
): Promise<CleanCheckout> {
  const { writeQueue, scratch } = resources;
  let borrowed: Awaited<ReturnType<CheckPool["borrow"]>>;
  async function findFiles(extras: PlacedExtras) {
    borrowed = source && (await pool.borrow(resources, commit, extras, source));
    return borrowed?.loan;
  }
  const { dirs, state, missing } = await createCleanDirs(resources, commit, { findFiles });
  const hasCopy = borrowed?.loan.entry !== undefined;
  return {
    mounts: dirs.mounts,
    missing,
    async setUp(setup) {
      if (hasCopy && state.first) {
        state.first = false;
        await separateLeftoversInSubmodules(dirs, true);
        return { kind: "copied" };
      }
      const { result, leftovers } = await runSetup(dirs, state, setup);
      state.leftovers = leftovers;
      state.first = false;
      return result;
    },
    run: (...launch) => dirs.run(...launch),
    remove: () =>
      borrowed?.giveBack() ??
      writeQueue.add(() => scratch.release(dirs.folder), { priority: priorityNow({ background: true }) }),
  };
}
