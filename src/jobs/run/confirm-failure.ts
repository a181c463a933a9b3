import { getVerdictKind } from "../../checks/verdict.ts";
import { formatFailedSteps } from "../../threads/wording/prompts/supporting-text.ts";
import { runChecks } from "../deliver/run-checks.ts";
import type { Job } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";

/** The log of the checks, if they fail on a merge of `base` and not on `base` itself. */
export async function confirmFailure(
  job: Job,
  repo: RepoMirror,
  { commands }: RepoSettings,
  commit: string,
  base: { branch: string; commit: string },
): Promise<string | undefined> {
  const verdict = await job.interruptible((signal) =>
    runChecks(job, repo, { commit, base, commands, signal }),
  );
  return getVerdictKind(verdict) === "fails" ? formatFailedSteps(verdict) : undefined;
}
