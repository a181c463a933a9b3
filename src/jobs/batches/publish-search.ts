import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { ensureReport } from "../../github/checks.ts";
import { explainExclusion } from "../../threads/repository/batch.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import type { SearchInput } from "../../threads/repository/searches.ts";
import {
  formatBatchReport,
  pendingCheck,
  REPORT_CHECK_NAME,
} from "../../threads/wording/repository/batch.ts";
import { digest } from "../digest.ts";
import type { RepositoryJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { buildBatchStatus } from "./batch-status.ts";
import { isProofCurrent } from "./outdated.ts";
import { storeReport } from "./report.ts";
import type { SearchResult } from "./search.ts";
import { recordBatchStatus, toTogetherCheck } from "./together-check.ts";
import { fetchTrackedPulls } from "./tracked-pulls.ts";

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
    rows.push({ number: member.number, standing: await buildBatchStatus(repo, input, result, member) });
  const output = formatBatchReport(base, rows, result.proof);
  const url = await ensureReport(repo.repository, { name: REPORT_CHECK_NAME, commit: base.commit, output });

  const open = await fetchTrackedPulls(job);
  await storeReport(job, { input, result, rows, pulls: open });
  const proof = {
    base: base.branch,
    commit: base.commit,
    pulls: rows.flatMap(({ number, standing: { kind, head } }) =>
      kind === "passes" ? { number, head } : [],
    ),
    tree: result.proof.tree,
    prover: digest(input.method),
  };
  const isCurrent =
    proof.pulls.length === 0 || (await isProofCurrent(job, repo, await repo.fetchRules(), proof, open));

  const document = await job.readRepository();
  const findUnchanged = (number: number) => {
    const { head } = members.find((member) => member.number === number) ?? {};
    return open.find(
      (pull) => pull.number === number && pull.head === head && !explainExclusion(pull, open, config),
    );
  };
  const checks = [];
  const statuses = [];
  for (const { number, standing } of rows) {
    const pull = findUnchanged(number);
    const other = standing.repair?.pull;
    if (!pull || isLanding(document, number)) continue;
    // The other PR has changed, so there may be nothing to repair. The next search decides.
    if (other !== undefined && !findUnchanged(other)) {
      checks.push(pendingCheck(pull));
      continue;
    }
    const link = url ? `\n\nThe [batch report](${url}) lists all that take part.` : "";
    const status = { ...standing, text: standing.text + link };
    checks.push(toTogetherCheck(number, status, config));
    statuses.push({ pull, status });
  }
  await job.dispatch({ type: "batch-searched", proof, isCurrent, checks });
  for (const { pull, status } of statuses) await recordBatchStatus(job, pull, status, config);
  return isCurrent;
}
