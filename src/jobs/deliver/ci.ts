import { MAX_LOG_LENGTH, SKIPPED_IN_CI, type Step, type Verdict } from "../../checks/verdict.ts";
import { duration } from "../../config/schema/units.ts";
import { fetchCiChecks, fetchNamedChecks, fetchRequiredCiChecks, toNames } from "../../github/ci/checks.ts";
import { fetchLog, fetchResults } from "../../github/ci/results.ts";
import { type CheckResult, isFailed, listSameChecks, passes, selectNamed } from "../../github/ci/rules.ts";
import { cut } from "../../text/cut.ts";
import { toCiReading } from "../../threads/model/ci.ts";
import { getNextAction } from "../../threads/model/state.ts";
import { explainAbsentResults, WHY_NO_RUN } from "../../threads/wording/missing-checks.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";
import { fetchCiFailures } from "../prompt/feedback.ts";
import { reportChecksEnded, startReviewAfterCi } from "../review/await-checks.ts";

const MAX_NAMES = 50;
const WORKFLOW_WAIT_MS = 5 * 60_000;

/** Reads the repository's CI on the thread's head. It is the verdict with `verify: ci`, and a failure may start a fix. */
async function checkCi(job: IssueJob) {
  const { id, pushed, pull, fixes, publishing } = job.thread;
  const { verdict } = job.thread.checks;
  if (!pushed || pull?.state !== "open" || publishing.pending) return;
  if (
    verdict?.commit === pushed &&
    (verdict.byCi || verdict.unverified === "ci") &&
    getNextAction(job.thread) === "idle"
  ) {
    const judged = await fetchCiVerdict(job, verdict);
    const results = ({ steps, stuckInCi }: Verdict) =>
      [stuckInCi, ...steps.map(({ command, result, ending }) => `${command} ${result} ${ending}`)].join();
    if (results(judged) !== results(verdict))
      return job.dispatch({ type: "ci-judged", thread: id, verdict: judged });
  }

  const checks = await fetchCiChecks(await job.repository(), pushed);
  const failing = checks.filter((check) => isFailed(check) && !check.isWorkflow);
  const failed = toNames(failing).toSorted().slice(0, MAX_NAMES);
  const expected = [...checks, ...(await listMissing(job, checks))];
  const reading = expected.length > 0 ? toCiReading(pushed, expected) : undefined;
  await job.dispatch({ type: "ci-seen", thread: id, head: pushed, failed, reading });
  await awaitWorkflows(job, checks);
  const { autofix } = job.issue.config;
  if (failed.length === 0 || !autofix.ci || autofix.rounds === 0 || fixes.head === pushed) return;
  const supportingText = await fetchCiFailures(await job.repository(), job.thread, true);
  if (!supportingText) return;
  // There may be a newer head whose webhook has not arrived.
  await job.refresh();
  await job.dispatch({ type: "ci-failed", thread: id, head: pushed, supportingText });
}

/** CI has not passed while a check that the base requires is still to come. */
async function listMissing(job: IssueJob, checks: CheckResult[]) {
  const { branch } = job.thread.base;
  if (!branch || !checks.every(passes)) return [];
  const names = job.issue.config.checks ?? (await fetchRequiredCiChecks(await job.repository(), branch));
  const reported = toNames(checks);
  return names.flatMap((name) => (reported.includes(name) ? [] : ({ name, state: "missing" } as const)));
}

/** A workflow ends some time after its last job, and polls notice only the jobs. */
async function awaitWorkflows(job: IssueJob, checks: CheckResult[]) {
  const running = checks.filter(({ isWorkflow, state }) => isWorkflow && state === "running");
  if (running.length === 0) return;
  const { id } = job.thread;
  // It may have been started again long after the push.
  const since = Math.max(...running.map(({ startedAt }) => startedAt));
  const at = (await job.engine.now()) + WORKFLOW_WAIT_MS;
  if (at < since + duration.parse(job.issue.config.together.deadline))
    await job.engine.addEffect(job.issue.key, { effect: { type: "ci", thread: id, isDeadline: true }, at });
}

/** It needs the checks' names: without them, nothing shows that all checks have reported. */
async function fetchCiVerdict(job: IssueJob, verdict: Verdict): Promise<Verdict> {
  const { commit, tree, base } = verdict;
  const repository = await job.repository();
  const { branch } = job.thread.base;
  const names = job.issue.config.checks ?? (branch ? await fetchRequiredCiChecks(repository, branch) : []);
  const { checks, results, reported, isRunning, since } = await fetchNamedChecks(
    repository,
    commit,
    names,
    branch,
  );
  const absent = checks.filter(({ state }) => state !== "passed" && state !== "failed");
  const failed = checks.filter(isFailed);
  const mayCome = absent.some(({ state }) => state === "running" || state === "missing");
  if (checks.length === 0 || mayCome || (absent.length > 0 && failed.length === 0)) {
    const now = await job.engine.now();
    const wait = duration.parse(job.issue.config.together.deadline);
    const deadline = Math.min(since, now) + wait;
    const isQuiet = absent.length > 0 && !isRunning;
    // Saying so posts a new check, which would otherwise start the wait anew.
    const isStuck = isQuiet && (!mayCome || deadline <= now || verdict.stuckInCi !== undefined);
    // No webhook says that a check has not come, and a workflow may end with no result of a job.
    if (absent.length > 0 && !isStuck) {
      const effect = { type: "ci", thread: job.thread.id, isDeadline: true } as const;
      await job.engine.addEffect(job.issue.key, { effect, at: deadline > now ? deadline : now + wait });
    }
    const stuckInCi = isStuck ? explainAbsentResults(absent, reported, WHY_NO_RUN) : undefined;
    return { commit, tree, base, steps: [], unverified: "ci", stuckInCi };
  }
  const onBase = failed.length > 0 ? (await fetchResults(repository, base)).results : [];
  const steps: Step[] = [];
  for (const { name, state, conclusion } of checks.filter((check) => !absent.includes(check))) {
    const step = { command: name, ending: conclusion === "skipped" ? SKIPPED_IN_CI : "in CI", seconds: 0 };
    const failures = state === "failed" ? selectNamed(results, [name]).filter(isFailed) : [];
    const fresh = failures.find((one) => !listSameChecks(one, results, onBase).some(isFailed));
    const shown = fresh ?? failures[0];
    const log = shown ? cut(await fetchLog(repository, shown), MAX_LOG_LENGTH, "end") : "";
    steps.push({ ...step, result: fresh ? "failed" : shown ? "base-fails" : "passed", log });
  }
  return { commit, tree, base, steps, byCi: true };
}

export const ciEffect = issueEffect<"ci">({
  // The timer has a key of its own, so that it never puts off a result that has just come.
  key: ({ thread, isDeadline }) => (isDeadline ? `${thread}/deadline` : thread),
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job) {
    await checkCi(job);
    await startReviewAfterCi(job);
  },
  giveUp: reportChecksEnded,
});
