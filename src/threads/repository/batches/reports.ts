import { z } from "zod";
import type { BatchReport } from "../../model/batch-status.ts";
import type { TrackedPull } from "../batch.ts";
import type { SearchInput } from "../searches.ts";
import type { Findings, StatusRow } from "./statuses.ts";

/** A repository may write this many reports at once, and then one in each interval. */
const BURST = 10;
const INTERVAL_MS = 120_000;
const MAX_FILES_SHOWN = 10;

export const reportsSchema = z.object({
  /** Each report that is written moves this time on by one interval. */
  reportsUntil: z.number().default(0),
  /** The bases whose latest report is not on GitHub yet. */
  reportsDue: z.array(z.string()).default([]),
});

export type Reports = z.output<typeof reportsSchema>;
export type ReportEvent = { type: "report-written" | "report-put-off"; base: string };

/** The milliseconds until another report may be written. */
export const getReportWait = (document: Reports | undefined, now: number) =>
  Math.max(0, (document?.reportsUntil ?? 0) - (BURST - 1) * INTERVAL_MS - now);

export function applyToReports(document: Reports, { type, base }: ReportEvent, now: number): void {
  document.reportsDue = document.reportsDue.filter((other) => other !== base);
  if (type === "report-put-off") document.reportsDue.push(base);
  else document.reportsUntil = Math.max(document.reportsUntil, now) + INTERVAL_MS;
}

const limitFiles = ({ between, files }: BatchReport["overlaps"][number]) => ({
  between,
  files: files.slice(0, MAX_FILES_SHOWN),
});

export function buildReport(
  { base, members, askedAt }: SearchInput,
  { proof, settled }: Findings,
  rows: StatusRow[],
  pulls: TrackedPull[],
): Omit<BatchReport, "id" | "repo" | "at" | "runs"> {
  return {
    base,
    askedAt,
    tree: proof.tree,
    flaky: proof.flaky,
    members: rows.map(({ number, status: { head, kind, text } }) => {
      const { title = "", thread } = pulls.find((pull) => pull.number === number) ?? {};
      const { on } = members.find((member) => member.number === number) ?? {};
      return { number, head, kind, text, title, thread: thread?.id, on, settled: settled.get(number) };
    }),
    conflicts: proof.conflicts.map(limitFiles),
    overlaps: proof.overlaps.map(limitFiles),
    failing: proof.failing.flatMap(({ names, leftOut, weakened }) => (weakened ? [] : { names, leftOut })),
  };
}
