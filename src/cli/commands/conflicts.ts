import { formatCount } from "../../text/words.ts";
import { canLock } from "../../environment/locks/formats.ts";
import { compare } from "../../merge/compare.ts";
import { type BatchFlags, withBatch } from "../with-batch.ts";
import { formatComparison } from "../format-report.ts";

/** A comparison runs no package manager. */
const locker = { canLock, lock: async () => undefined };

export function run(refs: string[], flags: BatchFlags): Promise<number> {
  return withBatch(refs, flags, async ({ batch, signal }) => {
    console.error(
      `Comparing ${formatCount(batch.branches.length, "branch", "branches")} on ${batch.base.name}`,
    );
    const comparison = await compare({ ...batch, settle: { locker } });
    signal.throwIfAborted();
    const found = comparison.conflicts.map(({ between, files, mechanical }) => ({
      between,
      files,
      mechanical,
    }));
    console.log(flags.json ? JSON.stringify({ conflicts: found }) : formatComparison(comparison));
    return found.length > 0 ? 1 : 0;
  });
}
