import { fetchRequiredCiChecks } from "../../github/ci/checks.ts";
import type { Repository } from "../../github/repository.ts";
import type { VerifyMethod } from "../../threads/repository/searches.ts";
import { findFinishedTrials } from "../../threads/repository/trials.ts";
import { whyUnverified } from "../../threads/wording/verdict.ts";
import { noCiNames } from "../../threads/wording/repository/batch.ts";
import { toCommandsMethod } from "../deliver/run-checks.ts";
import type { RepositoryJob } from "../job.ts";
import type { RepoSettings } from "../repo/repo-mirror.ts";
import { dispatchTrialEvent } from "../trials/request.ts";

export { NotRunError, WaitingError } from "../trials/errors.ts";

export async function fetchVerifyMethod(
  repository: Repository,
  { commands, config }: RepoSettings,
  base: string,
): Promise<VerifyMethod> {
  const { verify } = commands;
  if (Array.isArray(verify)) return toCommandsMethod(commands, verify);
  if (verify !== "ci") return { kind: "none", why: whyUnverified(verify, config) };
  const names = config.checks ?? (await fetchRequiredCiChecks(repository, base));
  return names.length > 0 ? { kind: "ci", names } : { kind: "none", why: noCiNames(config) };
}

/** Forgets the trials of searches and landings that have ended. Their runs end, and their branches are deleted. */
export async function removeFinishedTrials(job: RepositoryJob): Promise<void> {
  const trials = job.document ? findFinishedTrials(job.document) : [];
  const owners = [...new Set(trials.map(({ owner }) => owner))];
  if (owners.length > 0) await dispatchTrialEvent(job, { type: "trials-removed", owners });
}
