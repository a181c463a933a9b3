import { z } from "zod";

/** An open PR, as GitHub's list gives it. */
export const openPullSchema = z.object({
  number: z.number(),
  title: z.string(),
  head: z.string(),
  /** Absent when the head is in another repository. */
  branch: z.string().optional(),
  base: z.string(),
  baseCommit: z.string(),
  draft: z.boolean(),
  labels: z.array(z.string()),
  updatedAt: z.number(),
});

export type OpenPull = z.output<typeof openPullSchema>;
