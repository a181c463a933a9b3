import { z } from "zod";
import { WAYS_TO_SETTLE } from "../../text/settled.ts";

/** The result of one head of a PR in its batch. */
export const batchStatusSchema = z.object({
  head: z.string(),
  /** `blocked`: its parent is left out. `joined`: in the batch, with no verdict yet. `outside`: not in the batch. */
  kind: z.enum([
    "passes",
    "fails",
    "conflicts",
    "blocked",
    "base-fails",
    "weakened",
    "unverified",
    "joined",
    "outside",
  ]),
  /** A fingerprint of the verdict. The check and the status are rewritten only when it or the head changes. */
  fingerprint: z.string(),
  /** Markdown: what it was verified with, or what blocks it. */
  text: z.string(),
  /** Markdown: the failing log, or the conflicting hunks. */
  detail: z.string(),
  /** It passes as the only PR of its batch. A thread's status comment leaves that out. */
  alone: z.boolean().optional(),
  /** How to fix it: merge that PR (or else the base), then show the agent the log. */
  repair: z
    .object({
      pull: z.number().optional(),
      log: z.string().optional(),
      /** The other side's commit that the plan saw. Set while an automatic repair is due. */
      due: z.string().optional(),
      /** No automatic repair comes, because the PR is approved. */
      approved: z.boolean().optional(),
    })
    .optional(),
});

export type BatchStatus = z.output<typeof batchStatusSchema>;

/**
 * What `coppice / together` says on a PR's head. While it is `pending`, the status comment keeps the last verdict.
 * `ended` replaces only a pending check, for which no verdict will come.
 */
export const togetherCheckSchema = batchStatusSchema
  .pick({ head: true, fingerprint: true, text: true, detail: true })
  .extend({
    number: z.number(),
    kind: z.enum([...batchStatusSchema.shape.kind.options, "pending", "ended"]),
  });

export type TogetherCheck = z.output<typeof togetherCheckSchema>;

export interface PullHead {
  number: number;
  head: string;
}

export const includesHead = (pulls: PullHead[], { number, head }: PullHead) =>
  pulls.some((pull) => pull.number === number && pull.head === head);

export const settlementSchema = z.object({ path: z.string(), how: z.enum(WAYS_TO_SETTLE) });
const pair = z.object({ between: z.array(z.string()), files: z.array(z.string()) });

/** What one search of a batch found, for the report and the dashboard. In pairs and runs a PR is its number, and the base is `base`. */
export const batchReportSchema = z.object({
  id: z.string(),
  repo: z.number(),
  at: z.number(),
  /** The time of the last `/verify` or *Re-run* that it answers. */
  askedAt: z.number().optional(),
  base: z.object({ branch: z.string(), commit: z.string() }),
  /** The tree that passed. */
  tree: z.string().optional(),
  flaky: z.boolean().optional(),
  members: z.array(
    batchStatusSchema.pick({ head: true, kind: true, text: true }).extend({
      number: z.number(),
      title: z.string(),
      thread: z.string().optional(),
      /** The PR that it is stacked on. */
      on: z.number().optional(),
      /** The conflicts of its merge that needed no agent. */
      settled: z.array(settlementSchema).optional(),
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
