import { MAX_LOG_LENGTH, SKIPPED_IN_CI, type Step, type Verdict } from "../../checks/verdict.ts";
import { duration } from "../../config/schema/units.ts";
import { fetchFailingNames, fetchNamedChecks, fetchRequiredCiChecks } from "../../github/ci.ts";
import { fetchLog, fetchResults } from "../../github/ci-results.ts";
import { isFailed, listSameChecks, selectNamed } from "../../github/ci-rules.ts";
import { cut } from "../../text/cut.ts";
import { getNextAction } from "../../threads/model/state.ts";
import { explainAbsentResults, WHY_NO_RUN } from "../../threads/wording/missing-checks.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";
import { fetchCiFailures } from "../prompt/feedback.ts";

const MAX_NAMES = 50;
/** No webhook says that a check has not come. Reconciling finds it, but looks at a thread's CI only for an hour. */
const MAX_SILENCE_MS = 30 * 60_000;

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

  const failed = (await fetchFailingNames(await job.repository(), pushed)).slice(0, MAX_NAMES);
  await job.dispatch({ type: "ci-seen", thread: id, head: pushed, failed });
  const { autofix } = job.issue.config;
  if (failed.length === 0 || !autofix.ci || autofix.rounds === 0 || fixes.head === pushed) return;
  const supportingText = await fetchCiFailures(await job.repository(), job.thread, true);
  if (!supportingText) return;
  // There may be a newer head whose webhook has not arrived.
  await job.refresh();
  await job.dispatch({ type: "ci-failed", thread: id, head: pushed, supportingText });
}

/** It needs the checks' names: without them, nothing shows that all checks have reported. */
async function fetchCiVerdict(job: IssueJob, { commit, tree, base }: Verdict): Promise<Verdict> {
  const repository = await job.repository();
  const { branch } = job.thread.base;
  const names = job.issue.config.checks ?? (branch ? await fetchRequiredCiChecks(repository, branch) : []);
  const { checks, results, reported, isRunning, since } = await fetchNamedChecks(repository, commit, names);
  const absent = checks.filter(({ state }) => state !== "passed" && state !== "failed");
  const failed = checks.filter(isFailed);
  const mayCome = absent.some(({ state }) => state === "running" || state === "missing");
  if (checks.length === 0 || mayCome || (absent.length > 0 && failed.length === 0)) {
    const patience = Math.min(duration.parse(job.issue.config.together.deadline), MAX_SILENCE_MS);
    const isStuck =
      absent.length > 0 && !isRunning && (!mayCome || since + patience <= (await job.engine.now()));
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
  key: ({ thread }) => thread,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  run: checkCi,
  giveUp: "silently",
});
