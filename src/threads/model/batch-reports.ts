import { z } from "zod";
import { batchStatusSchema } from "./batch-status.ts";

const pair = z.object({ between: z.array(z.string()), files: z.array(z.string()) });

/** What one search of a batch found, for the dashboard. In pairs and runs a PR is its number, and the base is `base`. */
export const batchReportSchema = z.object({
  id: z.string(),
  repo: z.number(),
  at: z.number(),
  base: z.object({ branch: z.string(), commit: z.string() }),
  members: z.array(
    batchStatusSchema.pick({ head: true, kind: true, text: true }).extend({
      number: z.number(),
      title: z.string(),
      thread: z.string().optional(),
      /** The PR that it is stacked on. */
      on: z.number().optional(),
    }),
  ),
  conflicts: z.array(pair),
  overlaps: z.array(pair),
  failing: z.array(z.object({ names: z.array(z.string()), leftOut: z.string() })),
  /** In order. A tree with a known result has no run. */
  runs: z.array(
    z.object({ names: z.array(z.string()), repeat: z.boolean(), passed: z.boolean(), log: z.string() }),
  ),
});

export type BatchReport = z.output<typeof batchReportSchema>;
