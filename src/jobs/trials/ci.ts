import { MAX_LOG_LENGTH } from "../../checks/verdict.ts";
import { fetchNamedChecks } from "../../github/ci/checks.ts";
import { fetchLog } from "../../github/ci/results.ts";
import { isFailed } from "../../github/ci/rules.ts";
import type { Repository } from "../../github/repository.ts";
import type { Outcome } from "../../merge/search/contract.ts";
import { cut } from "../../text/cut.ts";
import type { StoredTrial } from "../../threads/repository/trials.ts";
import { ciNotRun } from "../../threads/wording/repository/batch.ts";
import { deleteCombinedBranch } from "../batches/kept-branches.ts";
import type { RepositoryJob } from "../job.ts";
import { pushCombined } from "../repo/push.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { NotRunError, WaitingError } from "./errors.ts";
import type { TrialRequest } from "./request.ts";

/** CI's webhooks wake the job sooner. */
const POLL_MS = 60_000;

export const getTrialBranch = (commit: string) => `coppice/batch/${commit.slice(0, 12)}`;

/** What the named checks say of a commit. Throws `WaitingError` while that may change, and milliseconds are `left`. */
export async function fetchCiResult(
  repository: Repository,
  { commit, names, base, left }: { commit: string; names: string[]; base: string; left: number },
) {
  const { checks, reported, isRunning, isStarting } = await fetchNamedChecks(repository, commit, names, base);
  const failed = [...new Set(checks.filter(isFailed).flatMap(({ result }) => result ?? []))];
  const absent = checks.filter(({ state }) => state !== "passed");
  // A job that has yet to start may have the name of one that has passed.
  const mayChange =
    absent.length > 0 ? isRunning || absent.some(({ state }) => state === "missing") : isStarting;
  if (failed.length === 0 && mayChange && left > 0) throw new WaitingError(Math.min(POLL_MS, left));
  const logs = failed.map(async (result) => `${result.name}:\n${await fetchLog(repository, result)}`);
  const log = cut((await Promise.all(logs)).join("\n\n"), MAX_LOG_LENGTH, "end");
  return { hasFailed: failed.length > 0, log, absent, reported };
}

/** Has the repository's own CI judge a trial, on a branch of its own. Throws `WaitingError` until it has. */
export async function runInCi(
  job: RepositoryJob,
  repo: RepoMirror,
  stored: StoredTrial & { request: string },
  { trial, base, pulls, deadline, names }: TrialRequest & { names: string[] },
): Promise<Outcome> {
  const { repository } = repo;
  const now = await job.engine.now();
  const { commit = trial.commit, pushedAt = now } = stored;
  const branch = getTrialBranch(commit);
  if (stored.pushedAt === undefined) {
    const refusal = await pushCombined(repo, branch, { commit, base, pulls });
    if (refusal) throw new NotRunError(refusal);
    await job.dispatch({ type: "trial-pushed", request: stored.request });
  }
  const asked = { commit, names, base: base.branch, left: pushedAt + deadline - now };
  const { hasFailed, log, absent, reported } = await fetchCiResult(repository, asked);
  await deleteCombinedBranch(job, branch, pulls.at(-1));
  if (!hasFailed && absent.length > 0) throw new NotRunError(ciNotRun(absent, reported));
  return { passed: !hasFailed, log };
}
