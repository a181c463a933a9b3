import { Combiner } from "./combiner.ts";
import type { Batch, CombineResult } from "./contract.ts";

/** A branch that is merged already gets no commit: its step repeats the one before. */
export async function combine(batch: Batch): Promise<CombineResult> {
  const combiner = await Combiner.open(batch);
  const { order } = combiner.stacks;
  const steps = [];
  for (const [index, name] of order.entries()) {
    const { commit, tree, conflict, justSettled = [] } = await combiner.combine(order.slice(0, index + 1));
    if (conflict !== undefined) return { kind: "conflict", name, files: conflict };
    steps.push({ name, commit, tree, settled: justSettled });
  }
  const { commit, tree } = await combiner.combine(order);
  return { kind: "combined", commit, tree, steps };
}
