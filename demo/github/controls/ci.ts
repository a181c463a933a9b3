import { orThrow } from "../api-error.ts";
import { runQueues } from "../changes/merge-queue.ts";
import { endJob, endWithoutJobs, listJobs, rerun, startJob } from "../changes/workflows.ts";
import { getSuiteState } from "../rules/check-results.ts";
import { setJobLog } from "../server/job-logs.ts";
import type { CheckSuite, WorkflowRun } from "../state/checks.ts";
import { findRepo, type GitHubState, type Repo } from "../state/state.ts";

function createRunControls(repo: Repo, suite: CheckSuite, run: WorkflowRun) {
  function start(name: string) {
    const started = listJobs(repo, suite).find((job) => job.name === name);
    if (!run.jobs.includes(name)) throw new Error(`${run.path} has no job ${name}.`);
    return started ?? startJob(repo, suite, run, name);
  }
  return {
    workflow: run.name,
    event: run.event,
    sha: suite.sha,
    branch: suite.branch,
    ...getSuiteState(repo, suite),
    start: (job: string) => void start(job),
    /** Ends the given job, or else each one that has not ended. */
    end(conclusion: string, { job: only, log }: { job?: string; log?: string } = {}) {
      for (const name of only ? [only] : run.jobs) {
        const job = start(name);
        if (job.status === "completed") continue;
        if (conclusion !== "skipped") setJobLog(repo.github, job.id, log ?? `The log of ${name}`);
        endJob(repo, job, conclusion);
      }
      runQueues(repo);
    },
    /** As with `startup_failure`, or with `action_required` for a run that a maintainer must approve. */
    endWithoutJobs: (conclusion: string) => endWithoutJobs(repo, suite, run, conclusion),
    rerun: ({ onlyFailed = false } = {}) => rerun(repo, suite, run, onlyFailed),
  };
}

type RunControls = ReturnType<typeof createRunControls>;

/** What tests and the demo do in the place of GitHub Actions. A repository is named as `owner/name`. */
export const createCiControls = (github: GitHubState) => ({
  setJobLog: (checkRunId: number, text: string) => setJobLog(github, checkRunId, text),

  /** The runs that workflows have started, oldest first. Each stays queued until it is ended. */
  listRuns(this: void, name: string, sha?: string) {
    const repo = orThrow(findRepo(github, name));
    return repo.checkSuites
      .filter((suite) => !sha || suite.sha === sha)
      .flatMap((suite) => (suite.workflowRun ? createRunControls(repo, suite, suite.workflowRun) : []));
  },

  /** Calls `runner` with each run that is queued from here on, once the change that started it is complete. */
  onRun(this: void, name: string, runner: (run: RunControls) => void) {
    const repo = orThrow(findRepo(github, name));
    repo.onRunQueued = (suite, run) => queueMicrotask(() => runner(createRunControls(repo, suite, run)));
  },
});
