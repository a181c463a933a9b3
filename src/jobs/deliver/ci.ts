import { MAX_LOG_LENGTH, type Step, type Verdict } from "../../checks/verdict.ts";
import { fetchFailingNames, fetchNamedChecks, fetchRequiredCiChecks } from "../../github/ci.ts";
import { cut } from "../../text/cut.ts";
import { getNextAction } from "../../threads/model/state.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";
import { fetchCiFailures } from "../prompt/feedback.ts";

const MAX_NAMES = 50;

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
    const results = ({ steps }: Verdict) => steps.map(({ command, result }) => `${command} ${result}`).join();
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
  const checks = await fetchNamedChecks(repository, commit, names);
  if (checks.length === 0 || checks.some(({ state }) => state === "pending")) {
    return { commit, tree, base, steps: [], unverified: "ci" };
  }
  const onBase = checks.some(({ state }) => state === "failed")
    ? await fetchNamedChecks(repository, base, names)
    : [];
  const steps = checks.map(({ name, state, log }, index): Step => {
    const failure = onBase[index]?.state === "failed" ? "base-fails" : "failed";
    return {
      command: name,
      result: state === "passed" ? state : failure,
      ending: "in CI",
      seconds: 0,
      log: cut(log, MAX_LOG_LENGTH, "end"),
    };
  });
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
