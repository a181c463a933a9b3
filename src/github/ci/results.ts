import { setTimeout as sleep } from "node:timers/promises";
import { type CheckResult, listUnseenRuns, selectNewest, type WorkflowRun } from "./rules.ts";
import { ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";

const ACTIONS = "github-actions";
/** A job's log is not found until some time after its end. These are the waits between tries. */
const LOG_WAITS_MS = [250, 1000, 2000, 4000, 8000, 15_000, 15_000];
/** The log of a job that ended longer ago than this will not come. */
const LOG_LAG_MS = 2 * 60_000;

const STATES: Record<string, CheckResult["state"]> = {
  success: "passed",
  neutral: "passed",
  skipped: "skipped",
  failure: "failed",
  timed_out: "failed",
  startup_failure: "failed",
};

const readState = ({ status, conclusion }: { status: string | null; conclusion: string | null }) => ({
  state: status === "completed" ? (STATES[conclusion ?? ""] ?? "stopped") : "running",
  conclusion: conclusion ?? undefined,
});

async function fetchWorkflowRuns(
  { octokit, repoParams }: Repository,
  commit: string,
): Promise<WorkflowRun[]> {
  const query = { ...repoParams, head_sha: commit, per_page: 100 };
  // An Enterprise Server may have Actions turned off.
  const runs = await ignoreStatus(
    [404],
    octokit.paginate(octokit.rest.actions.listWorkflowRunsForRepo, query),
  );
  return (runs ?? []).map((run) => ({
    id: run.id,
    name: run.name ?? run.path,
    source: `workflow ${run.workflow_id}`,
    event: run.event,
    suite: run.check_suite_id,
    ...readState(run),
    startedAt: Date.parse(run.run_started_at ?? run.created_at),
    updatedAt: Date.parse(run.updated_at),
  }));
}

export async function fetchStatuses({ octokit, repoParams }: Repository, ref: string) {
  const results: CheckResult[] = [];
  for (let page = 1; ; page++) {
    const query = { ...repoParams, ref, page, per_page: 100 };
    const { statuses } = (await octokit.rest.repos.getCombinedStatusForRef(query)).data;
    for (const { id, context, state, description, target_url, created_at } of statuses) {
      results.push({
        id,
        name: context,
        source: "statuses",
        state: state === "pending" ? "running" : state === "success" ? "passed" : "failed",
        startedAt: Date.parse(created_at),
        report: [description, target_url].filter(Boolean).join("\n"),
      });
    }
    if (statuses.length < 100) return results;
  }
}

/**
 * The check runs and commit statuses that count on a commit: `results` from the repository's CI, and Coppice's `own`.
 * `withWorkflows` adds the runs that no check shows, and needs the commit's id. Other Apps' suites show nothing of the
 * kind: GitHub queues one for every App, and most stay queued for ever.
 */
export async function fetchResults(repository: Repository, ref: string, { withWorkflows = false } = {}) {
  const { octokit, repoParams } = repository;
  // Runs come first: the other way round, a job that starts and fails in between would be in neither list.
  const early = withWorkflows ? await fetchWorkflowRuns(repository, ref) : undefined;
  const checkRuns = await octokit.paginate(octokit.rest.checks.listForRef, {
    ...repoParams,
    ref,
    per_page: 100,
  });
  const job = checkRuns.find(({ app }) => app?.slug === ACTIONS);
  const runs = early ?? (job ? await fetchWorkflowRuns(repository, job.head_sha) : []);
  const checks = checkRuns.map(({ id, name, output, app, check_suite, ...check }): CheckResult => {
    const suite = check_suite?.id;
    const isJob = app?.slug === ACTIONS;
    return {
      id,
      name,
      source:
        runs.find((run) => run.suite === suite)?.source ?? (isJob ? `suite ${suite}` : `app ${app?.id}`),
      app: app?.id,
      ...readState(check),
      startedAt: check.started_at ? Date.parse(check.started_at) : 0,
      endedAt: check.completed_at ? Date.parse(check.completed_at) : undefined,
      suite,
      report: [output.title, output.summary, output.text].filter(Boolean).join("\n"),
      isJob,
    };
  });
  const unseen = withWorkflows ? listUnseenRuns(checks, runs) : [];
  const all = [...selectNewest([...checks, ...unseen], runs), ...(await fetchStatuses(repository, ref))];
  const isOwn = ({ app }: CheckResult) => app === repository.app.id;
  return { results: all.filter((result) => !isOwn(result)), own: all.filter(isOwn) };
}

async function downloadLog({ octokit, repoParams }: Repository, { id, report, endedAt = 0 }: CheckResult) {
  // A check with a report was posted by a step, and has no log.
  const waits = !report && Date.now() - endedAt < LOG_LAG_MS ? [...LOG_WAITS_MS] : [];
  for (;;) {
    const request = octokit.rest.actions.downloadJobLogsForWorkflowRun({ ...repoParams, job_id: id });
    const reply = await ignoreStatus([404], request);
    const wait = waits.shift();
    if (reply || wait === undefined) return reply?.data;
    await sleep(wait);
  }
}

export async function fetchLog(repository: Repository, result: CheckResult): Promise<string> {
  const text = result.isJob ? await ignoreStatus([403, 410], downloadLog(repository, result)) : undefined;
  if (typeof text !== "string") return result.report;
  // What follows the last error is the runner's own cleaning up.
  const error = text.lastIndexOf("##[error]");
  const end = error < 0 ? -1 : text.indexOf("\n", error);
  const log = end < 0 ? text : text.slice(0, end);
  return log.slice(-100_000).replaceAll(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "");
}
