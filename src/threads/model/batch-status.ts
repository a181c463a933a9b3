import { z } from "zod";

/** Where one head of a PR stands in its batch. */
export const batchStatusSchema = z.object({
  head: z.string(),
  kind: z.enum(["passes", "fails", "conflicts", "blocked", "base-fails", "unverified", "joined", "outside"]),
  /** The verdict in short. The check and the status are rewritten only when this or the head changes. */
  gist: z.string(),
  /** Markdown: what it was verified with, or what blocks it. */
  text: z.string(),
  /** Markdown: the failing log, or the conflicting hunks. */
  detail: z.string(),
  /** It passes, in a batch that holds no other. For a thread, only its check says so. */
  alone: z.boolean().optional(),
  /** What would mend it: merging that PR, or else the base, and then showing the agent the log. */
  repair: z.object({ pull: z.number().optional(), log: z.string().optional() }).optional(),
});

export type BatchStatus = z.output<typeof batchStatusSchema>;

/** What `coppice / together` says on a PR's head. While it is `pending`, the status comment keeps the last verdict. */
export const togetherCheckSchema = batchStatusSchema
  .pick({ head: true, gist: true, text: true, detail: true })
  .extend({
    number: z.number(),
    kind: z.enum([...batchStatusSchema.shape.kind.options, "pending"]),
  });

export type TogetherCheck = z.output<typeof togetherCheckSchema>;

export interface PullHead {
  number: number;
  head: string;
}

export const includesHead = (pulls: PullHead[], { number, head }: PullHead) =>
  pulls.some((pull) => pull.number === number && pull.head === head);
