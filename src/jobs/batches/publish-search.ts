import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { ensureReport } from "../../github/checks.ts";
import type { Pair } from "../../merge/contract.ts";
import type { BatchStatus } from "../../threads/model/batch-status.ts";
import { explainExclusion, type TrackedPull } from "../../threads/repository/batch.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import type { SearchInput } from "../../threads/repository/searches.ts";
import {
  formatBatchReport,
  pendingCheck,
  REPORT_CHECK_NAME,
} from "../../threads/wording/repository/batch.ts";
import { digest } from "../digest.ts";
import type { Job, RepositoryJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { buildBatchStatus } from "./batch-status.ts";
import { isProofCurrent } from "./outdated.ts";
import type { SearchResult } from "./search.ts";
import { recordBatchStatus, toTogetherCheck } from "./together-check.ts";
import { fetchTrackedPulls } from "./tracked-pulls.ts";

const MAX_FILES_SHOWN = 10;

/** Shows each PR the result of a search. False if the tree that passed is already out of date. */
export async function publishSearch(
  job: RepositoryJob,
  repo: RepoMirror,
  input: SearchInput,
  result: SearchResult,
  config: RepositoryConfig,
): Promise<boolean> {
  const { base, members } = input;
  const rows = [];
  for (const member of members)
    rows.push({
      number: member.number,
      batchStatus: await buildBatchStatus(repo, input, result, member, config),
    });
  const output = formatBatchReport(base, rows, result.proof, config["bare-commands"]);
  const url = await ensureReport(repo.repository, { name: REPORT_CHECK_NAME, commit: base.commit, output });

  const open = await fetchTrackedPulls(job);
  await storeReport(job, input, result, rows, open);
  const proof = {
    base: base.branch,
    commit: base.commit,
    pulls: rows.flatMap(({ number, batchStatus: { kind, head } }) =>
      kind === "passes" ? { number, head } : [],
    ),
    tree: result.proof.tree,
    verifyMethod: digest(input.method),
  };
  const isCurrent =
    proof.pulls.length === 0 || (await isProofCurrent(job, repo, await repo.fetchSettings(), proof, open));

  const document = await job.readRepository();
  const findUnchanged = (number: number) => {
    const { head } = members.find((member) => member.number === number) ?? {};
    return open.find(
      (pull) => pull.number === number && pull.head === head && !explainExclusion(pull, open, config),
    );
  };
  const link = url ? `\n\nThe [batch report](${url}) lists all that take part.` : "";
  const checks = [];
  const statuses = [];
  for (const { number, batchStatus } of rows) {
    const pull = findUnchanged(number);
    const other = batchStatus.repair?.pull;
    if (!pull || isLanding(document, number)) continue;
    // The other PR has changed, so there may be nothing to repair. The next search decides.
    if (other !== undefined && !findUnchanged(other)) {
      checks.push(pendingCheck(pull));
      continue;
    }
    const status = { ...batchStatus, text: batchStatus.text + link };
    checks.push(toTogetherCheck(number, status, config));
    statuses.push({ pull, status });
  }
  await job.dispatch({ type: "batch-searched", proof, isCurrent, checks });
  for (const { pull, status } of statuses) await recordBatchStatus(job, pull, status, config);
  return isCurrent;
}

const limitFiles = ({ between, files }: Pair) => ({ between, files: files.slice(0, MAX_FILES_SHOWN) });

/** Stores the result of a search, for the dashboard. */
async function storeReport(
  { engine, claim }: Job,
  input: SearchInput,
  { proof, runs }: SearchResult,
  rows: { number: number; batchStatus: BatchStatus }[],
  pulls: TrackedPull[],
) {
  const members = rows.map(({ number, batchStatus: { head, kind, text } }) => {
    const { title = "", thread } = pulls.find((pull) => pull.number === number) ?? {};
    const { on } = input.members.find((member) => member.number === number) ?? {};
    return { number, head, kind, text, title, thread: thread?.id, on };
  });
  claim.lost.throwIfAborted();
  await engine.reports.add({
    id: digest([input, runs.length]).slice(0, 16),
    repo: claim.key.repo,
    at: await engine.now(),
    base: input.base,
    members,
    conflicts: proof.conflicts.map(limitFiles),
    overlaps: proof.overlaps.map(limitFiles),
    failing: proof.failing.flatMap(({ names, leftOut, weakened }) => (weakened ? [] : { names, leftOut })),
    runs,
  });
}
