import { z } from "zod";
import type { Batch, Cache } from "../../merge/contract.ts";
import { digest } from "../digest.ts";
import type { Errand } from "../job.ts";

/** They are of no use once the base has moved. */
const KEEP_SECONDS = 24 * 3600;

const paths = z.array(z.string());
const placementSchema = z.object({
  commit: z.string(),
  conflicts: z.array(z.object({ between: z.tuple([z.string(), z.string()]), files: paths })),
  troubled: paths,
  changed: paths,
  touched: paths,
});

/** What earlier comparisons of the repository's pull requests found, on any worker. */
export function comparedIn({ engine, task }: Errand): Batch["compared"] {
  function cacheOf<Value>(kind: string, schema: z.ZodType<Value>): Cache<Value> {
    const memo = (key: string) => `${kind}:${task.key.repo}:${digest(key)}`;
    return {
      get: (key) => engine.memos.get(memo(key), schema),
      set: (key, value) => engine.memos.set(memo(key), value, KEEP_SECONDS),
    };
  }
  return { placements: cacheOf("placement", placementSchema), pairs: cacheOf("pair", paths) };
}
