import type { JobResult } from "../../engine/queue/run-effect.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { getStep } from "../../threads/model/state.ts";
import { getRequiredTags } from "../../threads/model/worker-needs.ts";
import { MAX_OUT_OF_SCOPE_FILES } from "../../threads/plans/ownership.ts";
import { conflictMarkersRemain } from "../../threads/wording/plans.ts";
import { failThread, issueEffect } from "../effect.ts";
import { adoptPulls } from "../issue/adopt-pulls.ts";
import { type IssueJob, NeedsHumanError, redirectIfTagsMissing, type WorkerContext } from "../job.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { catchUp } from "../work/catch-up.ts";
import { findRemovedByRepairs } from "../work/pending-merge.ts";
import { findConflictMarkers } from "../work/prerequisites.ts";
import { findOutOfScopeFiles } from "./out-of-scope-files.ts";
import { guardPush } from "./push-guard.ts";
import { runChecks } from "./run-checks.ts";

async function verify(job: IssueJob, worker: WorkerContext): Promise<JobResult> {
  const {
    id,
    publishing: { pending: delivery },
    work,
    checks: { verdict: last },
  } = job.thread;
  const wanted = (thread: Thread) =>
    getStep(thread) === "verify" && thread.publishing.pending?.round === delivery?.round;
  if (!delivery || !work || !wanted(job.thread)) return undefined;

  const repo = await openJobMirror(job, worker);
  const rules = await repo.fetchRules();
  const { config, commands } = rules;
  const moved = redirectIfTagsMissing(worker, getRequiredTags(config, job.thread));
  if (moved) return job.dispatch({ type: "configured", config }).then(() => moved);
  const caughtUp = await catchUp(job, repo, work);
  if (!caughtUp) return undefined;
  const marked = await findConflictMarkers(job, repo, caughtUp.work.head);
  if (marked.length > 0) throw new NeedsHumanError(conflictMarkersRemain(marked), { dropDelivery: true });
  const again = delivery.again === true;
  const base = await fetchForkPoint(repo, job.thread.base, caughtUp.work.head);
  const cleared = await guardPush(job, repo, worker, rules, caughtUp, base);
  if ("reason" in cleared)
    throw new NeedsHumanError(cleared.reason, { state: "needs-you", dropDelivery: true, heldBack: true });
  const current = { ...caughtUp, ...cleared };
  const commit = current.work.head;
  const files = (await findOutOfScopeFiles(job, repo, current, base)).slice(0, MAX_OUT_OF_SCOPE_FILES);
  if (files.length > 0 && !job.thread.planTask?.warned) {
    await job.dispatch({ type: "strayed", thread: id, round: delivery.round, files });
    return undefined;
  }
  const checked = await job.watchThread(wanted, async (signal) => {
    if (last?.commit === commit && !again) return last;
    return runChecks(job, repo, worker, { commit, base, commands, again, signal }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
  });
  if (!checked) return { wait: 0 };
  const verdict = { ...checked, strays: files.length > 0 ? files : undefined };
  await job.dispatch({
    type: "verified",
    thread: id,
    round: delivery.round,
    verdict,
    config,
    detected: commands.detected,
    rulesAt: rules.defaultTip,
    removed: await findRemovedByRepairs(job, repo, base, commit),
    ...current,
  });
  return undefined;
}

/** The newest commit of the base branch that `head` contains. The thread's changes are counted from it. */
async function fetchForkPoint(repo: RepoMirror, { branch, commit }: Thread["base"], head: string) {
  const tip = (branch && (await repo.fetchBaseTip(branch))) || commit;
  return (tip && (await repo.mirror.mergeBase(tip, head))) || commit || head;
}

export const verifyEffect = issueEffect<"verify">({
  key: ({ thread }) => thread,
  queue: "checks",
  priority: "normal",
  tries: 12,
  whileLost: "drop",
  async run(job, worker) {
    await adoptPulls(job);
    return verify(job, worker);
  },
  giveUp: (job, error) => failThread(job, error, "run the checks"),
});
