import { z } from "zod";
import type { Run, Thread } from "../model/documents.ts";

export interface CommitRange {
  from: string;
  to: string;
}

/** Only workers have git, so the dashboard asks one for a diff and reads it from the cache. */
export const diffCacheKey = (repo: number, { from, to }: CommitRange) => `diff:${repo}:${from}:${to}`;

export const diffSchema = z.union([z.object({ patch: z.string() }), z.object({ gone: z.literal(true) })]);

export const getRunRange = ({ from, work }: Run): CommitRange | undefined => work && { from, to: work.files };

/** All that the thread has saved, pushed or not. */
export function getBranchRange({ checks: { verdict }, base, work }: Thread): CommitRange | undefined {
  const from = verdict?.base ?? base.commit;
  return from && work ? { from, to: work.files } : undefined;
}
