import { formatCount } from "../../text/words.ts";
import { compare } from "../../merge/compare.ts";
import { type BatchFlags, withBatch } from "../with-batch.ts";
import { formatComparison } from "../format-report.ts";

export function run(refs: string[], flags: BatchFlags): Promise<number> {
  return withBatch(refs, flags, async ({ batch, signal }) => {
    console.error(
      `Comparing ${formatCount(batch.branches.length, "branch", "branches")} on ${batch.base.name}`,
    );
    const comparison = await compare(batch);
    signal.throwIfAborted();
    const found = comparison.conflicts.map(({ between, files }) => ({ between, files }));
    console.log(flags.json ? JSON.stringify({ conflicts: found }) : formatComparison(comparison));
    return found.length > 0 ? 1 : 0;
  });
}
