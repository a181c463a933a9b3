import { failsOnBase, getVerdictKind, isGreen } from "../../checks/verdict.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { getNextAction } from "../../threads/model/state.ts";
import { getRequiredTags } from "../../threads/model/worker-needs.ts";
import { MAX_OUT_OF_SCOPE_FILES } from "../../threads/plans/ownership.ts";
import { conflictMarkersRemain } from "../../threads/wording/plans.ts";
import { failThread, issueEffect } from "../effect.ts";
import { readProposal } from "../init/proposal.ts";
import { replay, replayBase } from "../init/replay.ts";
import { fetchThreadSettings } from "../init/settings.ts";
import { adoptPulls } from "../issue/adopt-pulls.ts";
import { type IssueJob, NeedsHumanError, redirectIfTagsMissing, type WorkerContext } from "../job.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { catchUp } from "../work/catch-up.ts";
import { findRemovedByRepairs } from "../work/pending-merge.ts";
import { findInheritedMarkers } from "../work/prerequisites.ts";
import { findOutOfScopeFiles } from "./out-of-scope-files.ts";
import { openOutcomeCache } from "./outcomes.ts";
import { guardPush } from "./push-guard.ts";
import { runChecks, toCommandsMethod } from "./run-checks.ts";

async function verify(job: IssueJob, worker: WorkerContext): Promise<JobResult> {
  await adoptPulls(job);
  const { id, publishing, work, checks, init } = job.thread;
  const { pending } = publishing;
  const isWanted = (thread: Thread) =>
    getNextAction(thread) === "verify" && thread.publishing.pending?.id === pending?.id;
  if (!pending || !(work ?? init) || !isWanted(job.thread)) return;

  const repo = await openJobMirror(job, worker);
  const settings = await fetchThreadSettings(job, repo);
  const { config, commands } = settings;
  const redirect = redirectIfTagsMissing(worker, getRequiredTags(config, job.thread));
  if (redirect) return job.dispatch({ type: "configured", config }).then(() => redirect);
  if (!work) return replayBase(job, repo, settings, { publishingId: pending.id, isWanted });
  const caughtUp = await catchUp(job, repo, work);
  if (!caughtUp) return;
  const marked = await findInheritedMarkers(job, repo, caughtUp.work.head);
  if (marked.length > 0)
    throw new NeedsHumanError(conflictMarkersRemain(marked, id), { cancelPublishing: true });
  const again = pending.again === true;
  const { branch } = job.thread.base;
  const tip = branch && (await repo.fetchBaseTip(branch));
  const base = await findForkPoint(
    repo,
    tip || job.thread.base.commit,
    caughtUp.work.head,
    job.thread.base.commit,
  );
  const proposal = init && (await readProposal(repo, settings.defaultBranch, base, caughtUp));
  // A refused config fails its replay, and so is never pushed.
  const guarded =
    proposal && "refusal" in proposal
      ? { work: caughtUp.work }
      : await guardPush(job, repo, settings, caughtUp, base, proposal?.path);
  if ("reason" in guarded)
    throw new NeedsHumanError(guarded.reason, {
      state: "needs-you",
      cancelPublishing: true,
      isPushBlocked: true,
    });
  const current = { ...caughtUp, ...guarded };
  const commit = current.work.head;
  const files = (await findOutOfScopeFiles(job, repo, current, base)).slice(0, MAX_OUT_OF_SCOPE_FILES);
  if (files.length > 0 && !job.thread.planTask?.warned) {
    return job.dispatch({ type: "out-of-scope", thread: id, publishingId: pending.id, files });
  }
  const checked = await job.watchThread(isWanted, async (signal) => {
    const { verdict: last } = checks;
    if (last?.commit === commit && last.evidence && !again) return last;
    const wasWaiting = last?.base === base && (failsOnBase(last) || last.onTopOf !== undefined);
    const request = { commit, base: { branch, commit: base, tip }, commands, wasWaiting, signal };
    const checking = proposal ? replay(job, repo, { ...request, proposal }) : runChecks(job, repo, request);
    return checking.catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
  });
  if (!checked) return { wait: 0 };
  if (init && getVerdictKind(checked) === "fails" && commit !== current.pushed)
    return job.dispatch({ type: "replay-failed", thread: id, publishingId: pending.id, verdict: checked });
  if (!init && checked !== checks.verdict && isGreen(checked) && branch && Array.isArray(commands.verify)) {
    const outcomes = openOutcomeCache(job, toCommandsMethod(commands, commands.verify), branch);
    await outcomes.set(checked.tree, {
      passed: true,
      log: "",
      excused: Boolean(checked.evidence?.alreadyFailing.length),
      leftToCi: checked.leftToCi?.map(({ step }) => step),
    });
  }
  const verdict = { ...checked, outOfScope: files.length > 0 ? files : undefined };
  await job.dispatch({
    type: "verified",
    thread: id,
    publishingId: pending.id,
    verdict,
    config,
    detected: commands.detected,
    settingsCommit: settings.defaultTip,
    removed: await findRemovedByRepairs(repo.mirror, job.thread, base, commit),
    ...current,
  });
}

/** The newest commit of the base branch that `head` contains. The thread's changes are counted from it. */
async function findForkPoint({ mirror }: RepoMirror, tip: string | undefined, head: string, start?: string) {
  return (tip && (await mirror.mergeBase(tip, head))) || start || head;
}

export const verifyEffect = issueEffect<"verify">({
  key: ({ thread }) => thread,
  queue: "checks",
  priority: "normal",
  tries: 12,
  withoutAccess: "drop",
  run: verify,
  giveUp: (job, error) => failThread(job, error, "run the checks"),
});
