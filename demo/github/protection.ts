import { roleOf } from "./access.ts";
import type { CheckRun, Repo, User } from "./model.ts";

/** The newest run of each name in each App's suite. */
export function latestRuns(runs: CheckRun[]) {
  return [...new Map(runs.map((run) => [`${run.suite.id} ${run.name}`, run])).values()];
}

export function latestStatuses(repo: Repo, sha: string) {
  const statuses = repo.statuses.filter((status) => status.sha === sha);
  return [...new Map(statuses.map((status) => [status.context.toLowerCase(), status])).values()];
}

export const passes = ({ conclusion }: CheckRun) =>
  ["success", "neutral", "skipped"].includes(conclusion ?? "");

/** The checks that a branch requires and a commit has not passed. */
export function unmetChecks(repo: Repo, branch: string, sha: string) {
  const runs = latestRuns(repo.checkRuns.filter((run) => run.suite.sha === sha));
  const results = [
    ...runs.map((run) => ({ name: run.name, passed: passes(run) })),
    ...latestStatuses(repo, sha).map(({ context, state }) => ({
      name: context,
      passed: state === "success",
    })),
  ];
  return (repo.protections.get(branch)?.contexts ?? []).filter((required) => {
    const named = results.filter(({ name }) => name === required);
    return named.length === 0 || named.some(({ passed }) => !passed);
  });
}

/** Administrators pass a branch's protection unless it says otherwise. */
export function protectionAgainst(repo: Repo, branch: string, user: User) {
  const protection = repo.protections.get(branch);
  return roleOf(repo, user) !== "admin" || protection?.enforceAdmins ? protection : undefined;
}

/** Why a branch's protection keeps this user from putting the commit on it, if it does. */
export function objection(repo: Repo, branch: string, sha: string, user: User) {
  if (!protectionAgainst(repo, branch, user)) return undefined;
  const [unmet] = unmetChecks(repo, branch, sha);
  return unmet === undefined ? undefined : `Required status check "${unmet}" is expected.`;
}
