import { combine } from "../../merge/combine.ts";
import { update } from "../../merge/update/update.ts";
import { type Conflict, type Findings, listConflicts } from "../../threads/repository/batches/statuses.ts";
import type { SearchInput } from "../../threads/repository/searches.ts";
import type { Job } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { fetchBatch } from "./combining.ts";
import type { SearchResult } from "./search.ts";

/** The conflicting lines of each PR. */
export async function readHunks(
  { mirror, author }: RepoMirror,
  { base }: SearchInput,
  conflicts: Conflict[],
) {
  const hunks: Findings["hunks"] = new Map();
  for (const { member, other, files } of conflicts) {
    const sides = { ours: member.head, theirs: other?.head ?? base.commit };
    const merge = await update({ mirror, author, ...sides, message: "Trial", settle: { base: base.commit } });
    const all = merge.kind === "conflicts" ? merge.files : [];
    hunks.set(
      member.number,
      all.filter(({ path }) => files.length === 0 || files.includes(path)),
    );
  }
  return hunks;
}

/** What the merge of each passing PR settles. */
async function fetchSettled(job: Job, repo: RepoMirror, input: SearchInput, { proof }: SearchResult) {
  const settled: Findings["settled"] = new Map();
  if (!proof.settled?.length) return settled;
  const passing = input.members.filter(({ number }) => proof.passing.includes(String(number)));
  const combined = await combine(await fetchBatch(job, repo, input.base.commit, passing));
  for (const step of combined.kind === "combined" ? combined.steps : [])
    if (step.settled.length > 0) settled.set(Number(step.name), step.settled);
  return settled;
}

/** Adds to the result of a search what the statuses need from git. */
export async function fetchFindings(
  job: Job,
  repo: RepoMirror,
  input: SearchInput,
  result: SearchResult,
): Promise<Findings> {
  const { proof, leftToCi, notRun, purged } = result;
  const hunks = await readHunks(repo, input, listConflicts(input, proof));
  return { proof, leftToCi, notRun, purged, hunks, settled: await fetchSettled(job, repo, input, result) };
}
