import type { CheckRun, CheckSuite } from "../state/checks.ts";
import type { Repo } from "../state/state.ts";

/** The newest run of each name in each suite. */
export function latestRuns(runs: CheckRun[]) {
  return [...new Map(runs.map((run) => [`${run.suite.id} ${run.name}`, run])).values()];
}

export function latestStatuses(repo: Repo, sha: string) {
  const statuses = repo.statuses.filter((status) => status.sha === sha);
  return [...new Map(statuses.map((status) => [status.context.toLowerCase(), status])).values()];
}

export const passes = ({ conclusion }: CheckRun) =>
  ["success", "neutral", "skipped"].includes(conclusion ?? "");

export function getSuiteState(repo: Repo, suite: CheckSuite) {
  const { conclusion, unstarted = [] } = suite.workflowRun ?? {};
  if (conclusion) return { status: "completed", conclusion };
  const runs = latestRuns(repo.checkRuns.filter((run) => run.suite === suite));
  if (runs.length === 0 || unstarted.length > 0 || runs.some(({ status }) => status !== "completed"))
    return {
      status: runs.some(({ status }) => status !== "queued") ? "in_progress" : "queued",
      conclusion: null,
    };
  const passed = runs.every((run) => run.conclusion === "skipped") ? "skipped" : "success";
  return { status: "completed", conclusion: runs.find((run) => !passes(run))?.conclusion ?? passed };
}

/** Of the runs of one workflow for one event, the latest to start has the say on each job. */
function listCountedRuns(repo: Repo, sha: string) {
  const keyOf = ({ name, suite: { id, workflowRun } }: CheckRun) =>
    `${workflowRun ? `${workflowRun.path} ${workflowRun.event}` : id} ${name}`;
  const runs = repo.checkRuns.filter((run) => run.suite.sha === sha);
  return [...new Map(runs.map((run) => [keyOf(run), run])).values()];
}

/** Each check and status of a commit, with its state as GitHub's error messages word it. */
export function listResults(repo: Repo, sha: string) {
  const runs = listCountedRuns(repo, sha);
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
