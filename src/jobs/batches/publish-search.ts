import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { ensureReport } from "../../github/checks.ts";
import type { Proof } from "../../merge/search/contract.ts";
import type { BatchReport } from "../../threads/model/batch-status.ts";
import type { TrackedPull } from "../../threads/repository/batch.ts";
import { planVerdicts, toProof } from "../../threads/repository/batches/publishing.ts";
import { buildReport, getReportWait } from "../../threads/repository/batches/reports.ts";
import {
  buildEarlyStatus,
  buildStatuses,
  listEarlyConflicts,
} from "../../threads/repository/batches/statuses.ts";
import type { SearchInput } from "../../threads/repository/searches.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { formatBatchReport } from "../../threads/wording/repository/batch-report.ts";
import { REPORT_CHECK_NAME, reportLink } from "../../threads/wording/repository/batch.ts";
import { withRepair } from "../../threads/wording/repository/repairs.ts";
import { digest } from "../digest.ts";
import type { RepositoryJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { fetchFindings, readHunks } from "./findings.ts";
import { isProofCurrent } from "./outdated.ts";
import { fetchRepairPlan } from "./repairs.ts";
import type { SearchResult } from "./search.ts";
import { recordStatuses } from "./together-check.ts";
import { fetchTrackedPulls } from "./tracked-pulls.ts";

/** Shows the conflicts that a search has found before its first run. */
export async function publishConflicts(
  job: RepositoryJob,
  repo: RepoMirror,
  input: SearchInput,
  proof: Proof,
  { open, config }: { open: TrackedPull[]; config: RepositoryConfig },
): Promise<void> {
  const conflicts = listEarlyConflicts(input, proof, open);
  if (conflicts.length === 0) return;
  const hunks = await readHunks(repo, input, conflicts);
  const rows = conflicts.map((conflict) => buildEarlyStatus(input, conflict, hunks));
  const verdicts = planVerdicts({ open, document: await job.readRepository() }, rows, config);
  await job.dispatch({ type: "conflicts-found", checks: verdicts.map(({ check }) => check) });
  await recordStatuses(job, verdicts);
}

/** Shows each PR the result of a search. False if the tree that passed is already out of date. */
export async function publishSearch(
  job: RepositoryJob,
  repo: RepoMirror,
  input: SearchInput,
  result: SearchResult,
  { pulls, config }: { pulls: TrackedPull[]; config: RepositoryConfig },
): Promise<boolean> {
  const { engine, claim } = job;
  const findings = await fetchFindings(job, repo, input, result);
  const repairs = await fetchRepairPlan(job, repo, input, result.proof, config);
  const rows = buildStatuses(input, findings, config).map(({ number, status }) => ({
    number,
    status: withRepair(status, repairs.get(number)),
  }));

  const { runs } = result;
  const id = digest([input, runs.length]).slice(0, 16);
  const at = await engine.now();
  const report = { ...buildReport(input, findings, rows, pulls), id, repo: claim.key.repo, at, runs };
  // A report is stored before it is written. Were this wrong, GitHub would show the newer of two.
  const isNew = (await engine.reports.list(claim.key.repo)).every(
    ({ base }) => base.commit !== input.base.commit,
  );
  claim.lost.throwIfAborted();
  await engine.reports.add(report);
  if (getReportWait(job.document, at) > 0)
    await job.dispatch({ type: "report-put-off", base: input.base.branch });
  else {
    const url = await writeReport(job, input.base.branch, report, config, { isNew });
    for (const { status } of rows) status.text = paragraphs(status.text, url && reportLink(url));
  }

  const open = await fetchTrackedPulls(job);
  const proof = { ...toProof(input, rows, result.proof.tree), verifyMethod: digest(input.method) };
  const isCurrent =
    proof.pulls.length === 0 || (await isProofCurrent(job, repo, await repo.fetchSettings(), proof, open));
  const verdicts = planVerdicts({ open, document: await job.readRepository() }, rows, config);
  await job.dispatch({
    type: "batch-searched",
    proof,
    isCurrent,
    checks: verdicts.map(({ check }) => check),
  });
  await recordStatuses(job, verdicts);
  return isCurrent;
}

/** Writes `coppice / batch report`, and returns its URL. A report that was put off may no longer be stored. */
export async function writeReport(
  job: RepositoryJob,
  base: string,
  report: BatchReport | undefined,
  config: RepositoryConfig,
  options?: { isNew: boolean },
): Promise<string | undefined> {
  const url =
    report &&
    (await ensureReport(
      await job.repository(),
      {
        name: REPORT_CHECK_NAME,
        commit: report.base.commit,
        output: formatBatchReport(report, config["bare-commands"]),
      },
      options,
    ));
  await job.dispatch({ type: "report-written", base });
  return url;
}
