import { z } from "zod";
import type { Batch, Cache } from "../../merge/contract.ts";
import { settlementSchema } from "../../threads/model/batch-status.ts";
import { digest } from "../digest.ts";
import type { Job } from "../job.ts";

/** An entry is useless once the base has moved. */
const TTL_SECONDS = 24 * 3600;

const paths = z.array(z.string());
const settled = z.array(settlementSchema);
const branchOnBaseSchema = z.object({
  commit: z.string(),
  conflicts: z.array(
    z.object({
      between: z.tuple([z.string(), z.string()]),
      files: paths,
      mechanical: z.boolean().optional(),
      settled: settled.optional(),
    }),
  ),
  conflicted: paths,
  changed: paths,
  touched: paths,
});

/** The results of earlier comparisons of PRs, shared by all workers. */
export function openComparisonCache({ engine, claim }: Job): Batch["comparisonCache"] {
  function open<Value>(kind: string, schema: z.ZodType<Value>): Cache<Value> {
    const cacheKey = (key: string) => `${kind}:${claim.key.repo}:${digest(key)}`;
    return {
      get: (key) => engine.cache.get(cacheKey(key), schema),
      set: (key, value) => engine.cache.set(cacheKey(key), value, TTL_SECONDS),
    };
  }
  return {
    branches: open("placement", branchOnBaseSchema),
    pairs: open("pair", z.object({ real: paths, settled })),
  };
}
