import type { Repository } from "./repository.ts";
import { ignoreStatus } from "./errors.ts";
import { fetchBranch, fetchBranchRules } from "./branches.ts";

const ACTIONS = "github-actions";

interface CheckResult {
  name: string;
  /** GitHub counts `skipped` as passing and `stopped` as not, but neither shows that the code works. */
  state: "pending" | "passed" | "failed" | "skipped" | "stopped";
  startedAt: number;
  suite?: number;
  report: string;
  /** A job of GitHub Actions has the id of its check run, and a log. */
  job?: number;
}

const STATES: Record<string, CheckResult["state"]> = {
  success: "passed",
  failure: "failed",
  timed_out: "failed",
  skipped: "skipped",
  neutral: "skipped",
};

/** The repository's own CI on a commit, from check runs and commit statuses. A cancelled run is no failure. */
async function fetchResults({ octokit, repoParams, app }: Repository, ref: string, { withOwn = false } = {}) {
  const runs = await octokit.paginate(octokit.rest.checks.listForRef, { ...repoParams, ref, per_page: 100 });
  const results = runs
    .filter((run) => withOwn || run.app?.id !== app.id)
    // A run that was cancelled in favour of another stays on the commit.
    .filter(
      ({ id, name, conclusion }) =>
        conclusion !== "cancelled" || !runs.some((later) => later.name === name && later.id > id),
    )
    .map(({ id, name, status, conclusion, output, app, started_at, check_suite }): CheckResult => ({
      name,
      state: status === "completed" ? (STATES[conclusion ?? ""] ?? "stopped") : "pending",
      startedAt: started_at ? Date.parse(started_at) : 0,
      suite: check_suite?.id,
      report: [output.title, output.summary, output.text].filter(Boolean).join("\n"),
      job: app?.slug === ACTIONS ? id : undefined,
    }));
  for (let page = 1; ; page++) {
    const reply = await ignoreStatus(
      [403],
      octokit.rest.repos.getCombinedStatusForRef({ ...repoParams, ref, page, per_page: 100 }),
    );
    const statuses = reply?.data.statuses ?? [];
    for (const { context, state, description, target_url, created_at } of statuses) {
      const report = [description, target_url].filter(Boolean).join("\n");
      results.push({
        name: context,
        state: state === "pending" ? state : state === "success" ? "passed" : "failed",
        startedAt: Date.parse(created_at),
        report,
      });
    }
    if (statuses.length < 100) return results;
  }
}

/** From branch protection and from rulesets. */
export async function fetchRequiredChecks(repository: Repository, branch: string): Promise<string[]> {
  const protection = (await fetchBranch(repository, branch))?.protection;
  const fromProtection = protection?.required_status_checks?.contexts ?? [];
  const fromRules = (await fetchBranchRules(repository, branch)).flatMap((rule) =>
    rule.type === "required_status_checks" ? (rule.parameters?.required_status_checks ?? []) : [],
  );
  return [...new Set([...fromProtection, ...fromRules.map(({ context }) => context)])];
}

const isFailed = ({ state }: CheckResult) => state === "failed";
const isOwnCheck = (check: string) => check.startsWith("coppice / ");

export async function requiresOurChecks(repository: Repository, branch: string): Promise<boolean> {
  return (await fetchRequiredChecks(repository, branch)).some(isOwnCheck);
}

/** Coppice's own checks are not CI. */
export async function fetchRequiredCiChecks(repository: Repository, branch: string): Promise<string[]> {
  return (await fetchRequiredChecks(repository, branch)).filter((name) => !isOwnCheck(name));
}

/** A commit's checks, as GitHub counts them. Includes Coppice's own only if they failed, and never `together`. */
export async function fetchChecks(repository: Repository, ref: string) {
  const { octokit, repoParams } = repository;
  const results = await fetchResults(repository, ref, { withOwn: true });
  const suites = await ignoreStatus(
    [404],
    octokit.paginate(octokit.rest.checks.listSuitesForRef, { ...repoParams, ref, per_page: 100 }),
  );
  // A workflow has no check run before its first job starts, nor for a job that waits for another.
  const betweenJobs = (suites ?? []).filter(
    ({ id, app, status }) =>
      app?.slug === ACTIONS &&
      status !== "completed" &&
      !results.some(({ suite, state }) => suite === id && state === "pending"),
  );
  const states = {
    pending: "running",
    passed: "passed",
    skipped: "passed",
    failed: "failed",
    stopped: "stopped",
  } as const;
  const checks = [
    ...results
      .filter(({ name, state }) => !isOwnCheck(name) || (state === "failed" && name !== "coppice / together"))
      .map(({ name, state, startedAt }) => ({ name, state: states[state], startedAt })),
    ...betweenJobs.map(({ updated_at }) => ({
      name: "GitHub Actions",
      state: states.pending,
      startedAt: updated_at ? Date.parse(updated_at) : 0,
    })),
  ];
  // The names that satisfy branch protection, including Coppice's own checks.
  const passed = results.filter(({ state }) => states[state] === "passed").map(({ name }) => name);
  return { checks, passed };
}

async function fetchLog({ octokit, repoParams }: Repository, { report, job }: CheckResult): Promise<string> {
  if (job === undefined) return report;
  const reply = await ignoreStatus(
    [403, 404, 410],
    octokit.rest.actions.downloadJobLogsForWorkflowRun({ ...repoParams, job_id: job }),
  );
  if (typeof reply?.data !== "string") return report;
  // What follows the last error is the runner's own cleaning up.
  const error = reply.data.lastIndexOf("##[error]");
  const end = error < 0 ? -1 : reply.data.indexOf("\n", error);
  const log = end < 0 ? reply.data : reply.data.slice(0, end);
  return log.slice(-100_000).replaceAll(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "");
}

/**
 * The CI checks that a commit fails and its base does not; only the required ones, if the base has any.
 * With `finished`, none until all that count have ended.
 */
export async function fetchNewFailures(
  repository: Repository,
  { commit, base, finished }: { commit: string; base: { branch: string; commit: string }; finished: boolean },
): Promise<{ name: string; log: string }[]> {
  const all = await fetchResults(repository, commit);
  if (!all.some(isFailed)) return [];
  const required = await fetchRequiredCiChecks(repository, base.branch);
  const counted = required.length > 0 ? all.filter(({ name }) => required.includes(name)) : all;
  const waiting =
    counted.some(({ state }) => state === "pending") ||
    required.some((name) => !all.some((result) => result.name === name));
  if (finished && waiting) return [];

  // CI tests the merge with the base's current tip, so a failure there or at the starting commit is not new.
  const tip = await ignoreStatus([404, 422], fetchResults(repository, `heads/${base.branch}`));
  const onBase = [...(await fetchResults(repository, base.commit)), ...(tip ?? [])];
  const broken = new Set(onBase.filter(isFailed).map(({ name }) => name));
  const failed = counted.filter(({ name, state }) => state === "failed" && !broken.has(name));
  const withLog = async (run: CheckResult) => ({ name: run.name, log: await fetchLog(repository, run) });
  return Promise.all(failed.slice(0, 20).map(withLog));
}

/** The names of all failing CI checks, including those that also fail on the base. */
export async function fetchFailingNames(repository: Repository, commit: string): Promise<string[]> {
  const failed = (await fetchResults(repository, commit)).filter(isFailed);
  return [...new Set(failed.map(({ name }) => name))].toSorted();
}

/** The named checks of a commit. One that has not come, or has not ended in a pass or a failure, is `pending`. */
export async function fetchNamedChecks(repository: Repository, commit: string, names: string[]) {
  const all = await fetchResults(repository, commit);
  return Promise.all(
    names.map(async (name) => {
      const results = all.filter((result) => result.name === name);
      const failed = results.find(isFailed);
      if (failed) return { name, state: "failed" as const, log: await fetchLog(repository, failed) };
      const passed = results.length > 0 && results.every(({ state }) => state === "passed");
      return { name, state: passed ? ("passed" as const) : ("pending" as const), log: "" };
    }),
  );
}
