import type { Repository } from "../repository.ts";
import { ignoreStatus } from "../errors.ts";
import { fetchBranch, fetchBranchRules } from "../branches.ts";
import { fetchLog, fetchResults } from "./results.ts";
import {
  type CheckResult,
  isFailed,
  judgeNamed,
  listSameChecks,
  passes,
  renameForeignPasses,
  type RequiredCheck,
  selectNamed,
} from "./rules.ts";

/** From branch protection and from rulesets. */
export async function fetchRequirements(repository: Repository, branch: string): Promise<RequiredCheck[]> {
  const classic = (await fetchBranch(repository, branch))?.protection.required_status_checks;
  const fromRules = (await fetchBranchRules(repository, branch)).flatMap((rule) =>
    rule.type === "required_status_checks" ? (rule.parameters?.required_status_checks ?? []) : [],
  );
  // Any source is written as null or as -1.
  const toCheck = (name: string, app?: number | null) => ({ name, app: app && app > 0 ? app : undefined });
  return [
    ...(classic?.contexts ?? []).map((name) => toCheck(name)),
    ...(classic?.checks ?? []).map(({ context, app_id }) => toCheck(context, app_id)),
    ...fromRules.map(({ context, integration_id }) => toCheck(context, integration_id)),
  ];
}

export const toNames = (checks: { name: string }[]) => [...new Set(checks.map(({ name }) => name))];

export const fetchRequiredChecks = async (repository: Repository, branch: string) =>
  toNames(await fetchRequirements(repository, branch));

export const isOwnCheck = (check: string) => check.startsWith("coppice / ");

/** Coppice's own checks are not CI. */
export async function fetchRequiredCiChecks(repository: Repository, branch: string): Promise<string[]> {
  return (await fetchRequiredChecks(repository, branch)).filter((name) => !isOwnCheck(name));
}

/** What a landing judges: the commit's CI, its workflows that no check shows, and Coppice's own checks. */
export async function fetchChecks(repository: Repository, commit: string): Promise<CheckResult[]> {
  const { results, own } = await fetchResults(repository, commit, { withWorkflows: true });
  return [...results, ...own];
}

/**
 * The CI checks that a commit fails and its base does not; only the required ones, if the base has any.
 * With `finished`, none until all that count have ended.
 */
export async function fetchNewFailures(
  repository: Repository,
  { commit, base, finished }: { commit: string; base: { branch: string; commit: string }; finished: boolean },
): Promise<{ name: string; log: string }[]> {
  const { results: all } = await fetchResults(repository, commit);
  if (!all.some(isFailed)) return [];
  const required = await fetchRequiredCiChecks(repository, base.branch);
  const counted = required.length > 0 ? selectNamed(all, required) : all;
  const waiting =
    counted.some(({ state }) => state === "running") ||
    required.some((name) => !all.some((result) => result.name === name));
  if (finished && waiting) return [];

  // CI tests the merge with the base's current tip, so a failure there or at the starting commit is not new.
  const tip = await ignoreStatus([404, 422], fetchResults(repository, `heads/${base.branch}`));
  const bases = [(await fetchResults(repository, base.commit)).results, tip?.results ?? []];
  const isNew = (check: CheckResult) =>
    !bases.some((onBase) => listSameChecks(check, all, onBase).some(isFailed));
  const failed = counted.filter(isFailed).filter(isNew);
  const withLog = async (run: CheckResult) => ({ name: run.name, log: await fetchLog(repository, run) });
  return Promise.all(failed.slice(0, 20).map(withLog));
}

/** All CI checks of a commit. If they seem to pass, the workflows that no check shows yet are looked for too. */
export async function fetchCiChecks(repository: Repository, commit: string): Promise<CheckResult[]> {
  const read = async (withWorkflows: boolean) =>
    (await fetchResults(repository, commit, { withWorkflows })).results.filter((one) => !one.isDuplicate);
  const checks = await read(false);
  return checks.length > 0 && checks.every(passes) ? read(true) : checks;
}

/** Which CI checks of a commit fail, and whether any is still to come. Without `names`, the required ones must come. */
export async function fetchCiProgress(
  repository: Repository,
  commit: string,
  names: string[] | undefined,
  base: string | undefined,
) {
  const awaited = names ?? (base ? await fetchRequiredCiChecks(repository, base) : []);
  const { checks, results, isRunning } = await fetchNamedChecks(repository, commit, awaited, base);
  return {
    failed: toNames(results.filter(isFailed)).toSorted(),
    isPending: isRunning || checks.some(({ state }) => state === "missing" || state === "stopped"),
  };
}

/**
 * The named checks of a commit that is meant for `base`. `reported` has the names of all its checks. While `isStarting`,
 * a workflow is about to start a job, and while `isRunning`, any check may still come. `since` is when Coppice first
 * reported on the commit.
 */
export async function fetchNamedChecks(
  repository: Repository,
  commit: string,
  names: string[],
  base: string | undefined,
) {
  const { results: all, own } = await fetchResults(repository, commit, { withWorkflows: true });
  const checks = all.filter(({ isWorkflow }) => !isWorkflow);
  const required =
    base && selectNamed(checks, names).some(passes) ? await fetchRequirements(repository, base) : [];
  const results = renameForeignPasses(checks, required);
  const running = all.filter(({ state }) => state === "running");
  return {
    checks: judgeNamed(results, names),
    results,
    reported: results.map(({ name }) => name),
    isRunning: running.length > 0,
    isStarting: running.some(({ isWorkflow }) => isWorkflow),
    since: Math.min(...own.map(({ startedAt }) => startedAt)),
  };
}
