import type { CheckRun } from "../state/checks.ts";
import type { Repo } from "../state/state.ts";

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

/** Each check and status of a commit, with its state as GitHub's error messages word it. */
export function listResults(repo: Repo, sha: string) {
  const runs = latestRuns(repo.checkRuns.filter((run) => run.suite.sha === sha));
  const ofRun = (run: CheckRun) => {
    if (run.status !== "completed") return run.status.replace("_", " ");
    return passes(run) ? "passed" : "failing";
  };
  const ofStatus = { success: "passed", pending: "pending", failure: "failing", error: "errored" };
  return [
    ...runs.map((run) => ({ name: run.name, state: ofRun(run) })),
    ...latestStatuses(repo, sha).map(({ context, state }) => ({ name: context, state: ofStatus[state] })),
  ];
}
