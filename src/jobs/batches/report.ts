import type { Pair } from "../../merge/contract.ts";
import type { Standing } from "../../threads/model/batch-status.ts";
import { digest } from "../digest.ts";
import type { Errand } from "../job.ts";
import type { Searched, Snapshot } from "./search.ts";
import type { Known } from "./tracked-pulls.ts";

const FILES_SHOWN = 10;

interface Found {
  snapshot: Snapshot;
  searched: Searched;
  rows: { number: number; standing: Standing }[];
  pulls: Known[];
}

const shortened = ({ between, files }: Pair) => ({ between, files: files.slice(0, FILES_SHOWN) });

/** Keeps what a search found, for the dashboard. */
export async function keepReport({ engine, task }: Errand, { snapshot, searched, rows, pulls }: Found) {
  const { proof, runs } = searched;
  const members = rows.map(({ number, standing: { head, kind, text } }) => {
    const { title = "", thread } = pulls.find((pull) => pull.number === number) ?? {};
    const { on } = snapshot.members.find((member) => member.number === number) ?? {};
    return { number, head, kind, text, title, thread: thread?.id, on };
  });
  task.lost.throwIfAborted();
  await engine.reports.add({
    id: digest([snapshot, runs.length]).slice(0, 16),
    repo: task.key.repo,
    at: await engine.now(),
    base: snapshot.base,
    members,
    conflicts: proof.conflicts.map(shortened),
    overlaps: proof.overlaps.map(shortened),
    failing: proof.failing.map(({ names, leftOut }) => ({ names, leftOut })),
    runs,
  });
}
