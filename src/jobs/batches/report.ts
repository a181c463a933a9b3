import type { Pair } from "../../merge/contract.ts";
import type { BatchStatus } from "../../threads/model/batch-status.ts";
import type { TrackedPull } from "../../threads/repository/batch.ts";
import type { SearchInput } from "../../threads/repository/searches.ts";
import { digest } from "../digest.ts";
import type { Job } from "../job.ts";
import type { SearchResult } from "./search.ts";

const MAX_FILES_SHOWN = 10;

interface ReportInput {
  input: SearchInput;
  result: SearchResult;
  rows: { number: number; standing: BatchStatus }[];
  pulls: TrackedPull[];
}

const limitFiles = ({ between, files }: Pair) => ({ between, files: files.slice(0, MAX_FILES_SHOWN) });

/** Stores the result of a search, for the dashboard. */
export async function storeReport({ engine, task }: Job, { input, result, rows, pulls }: ReportInput) {
  const { proof, runs } = result;
  const members = rows.map(({ number, standing: { head, kind, text } }) => {
    const { title = "", thread } = pulls.find((pull) => pull.number === number) ?? {};
    const { on } = input.members.find((member) => member.number === number) ?? {};
    return { number, head, kind, text, title, thread: thread?.id, on };
  });
  task.lost.throwIfAborted();
  await engine.reports.add({
    id: digest([input, runs.length]).slice(0, 16),
    repo: task.key.repo,
    at: await engine.now(),
    base: input.base,
    members,
    conflicts: proof.conflicts.map(limitFiles),
    overlaps: proof.overlaps.map(limitFiles),
    failing: proof.failing.map(({ names, leftOut }) => ({ names, leftOut })),
    runs,
  });
}
