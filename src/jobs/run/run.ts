import type { JobResult } from "../../engine/queue/claim.ts";
import { findParent } from "../../threads/issue/children.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { activeRun, getNextAction, runName } from "../../threads/model/state.ts";
import { getRequiredTags } from "../../threads/model/worker-needs.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { mergeToFinish } from "../../threads/wording/merging.ts";
import { explainFailure, failThread, issueEffect } from "../effect.ts";
import { fetchAgentSettings, fetchThreadSettings } from "../init/settings.ts";
import { adoptPulls } from "../issue/adopt-pulls.ts";
import { fetchOpenBlockers } from "../issue/recheck.ts";
import { type IssueJob, redirectIfTagsMissing, redirectToHarness, type WorkerContext } from "../job.ts";
import { buildPrompt } from "../prompt/prompt.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { ensureMergeBegun } from "../work/pending-merge.ts";
import { restoreCommit } from "../work/stored-work.ts";
import { Accounts, findHarness, isWithinBudget } from "./accounts.ts";
import { executeRun } from "./execute-run.ts";
import { mergeFirst } from "./merge-first.ts";
import { finalizeRun, RunMeter } from "./meter.ts";
import { takePullSlot } from "./open-pr-slots.ts";
import { restoreCheckpoint, recover } from "./recovery.ts";
import { readPermissions } from "./roles.ts";
import { fetchStartingPoint } from "./starting-point.ts";

/** An issue that was read this recently, as for its label, is not read again before the run. */
const FRESH_MS = 250;

const repeatIfRunnable = (job: IssueJob) => (getNextAction(job.thread) === "run" ? { wait: 0 } : undefined);

/** Dependencies block only a thread's first run. */
const mayBeBlocked = ({ runs, work, waits, kind, init }: Thread) =>
  runs.length === 0 && !work && !waits.ignoresBlockers && kind !== "home" && !init;

/** Runs the agent on the thread's next message. Only one such job of a thread holds a lease at a time. */
async function run(job: IssueJob, worker: WorkerContext): Promise<JobResult> {
  await adoptPulls(job);
  const { id } = job.thread;
  const inWorktree = (task: () => Promise<void>) => worker.janitor.whileInUse(job.issue.key, id, task);
  const crashed = activeRun(job.thread);
  if (crashed) return inWorktree(async () => recover(job, await openJobMirror(job, worker), crashed));

  const [message] = job.thread.queue;
  if (!message || getNextAction(job.thread) !== "run") return;
  const agent = message.agent ?? job.thread.agent;
  const harness = await findHarness(job, worker, agent);
  if (!harness) return redirectToHarness(getRequiredTags(job.issue.config, job.thread), agent.harness);

  if (!job.issue.isPull && mayBeBlocked(job.thread)) {
    const names = await fetchOpenBlockers(job, job.thread);
    if (names.length > 0) {
      await job.dispatch({ type: "blocked", thread: id, names });
      return repeatIfRunnable(job);
    }
  }

  await restoreCheckpoint(job, worker);
  const repo = await openJobMirror(job, worker);
  const before = job.thread.work;
  const settings = await fetchThreadSettings(job, repo);
  const redirect = redirectIfTagsMissing(worker, getRequiredTags(settings.config, job.thread), agent.harness);
  if (redirect) return job.dispatch({ type: "configured", config: settings.config }).then(() => redirect);
  const maxOpen = settings.config["max-open-prs"];
  if (!(await takePullSlot(job, job.thread, maxOpen))) {
    await job.dispatch({ type: "waits-for-reviews", thread: id, limit: maxOpen });
    return repeatIfRunnable(job);
  }
  const found = await fetchStartingPoint(job, repo, settings, message.fresh === true);
  const prepared =
    found &&
    (message.merge
      ? await mergeFirst(job, repo, settings, found, message, message.merge)
      : { start: found, mergeLeft: undefined });
  if (!prepared) return repeatIfRunnable(job);
  const { mergeLeft } = prepared;
  const resumes = !mergeLeft && !message.fresh;
  const start = resumes
    ? { ...prepared.start, work: await ensureMergeBegun(job, repo, prepared.start.work) }
    : prepared.start;
  const accounts = new Accounts(job, worker, settings.config);
  if (job.thread.waits.ignoresUsageLimit) await accounts.clearLimit(agent);
  const limit = await accounts.readLimit(agent);
  const meter = new RunMeter(job, settings.config, {
    run: runName(id, job.thread.runs.length + 1),
    harness: agent.harness,
  });
  if (limit) await job.dispatch({ type: "limited", thread: id, message: message.id, ...limit });
  else if (!(await isWithinBudget(harness, agent, meter)) && meter.reached)
    await job.dispatch({ type: "over-budget", thread: id, limit: meter.reached });
  if (limit ?? meter.reached) return repeatIfRunnable(job);

  if (message.neededWork) await restoreCommit(job, repo, message.neededWork.files);
  for (const other of job.issue.threads) {
    const { work } = other;
    if (work && (findParent(job.issue, other)?.id === id || message.updates?.includes(work.files)))
      await restoreCommit(job, repo, work.files);
  }
  const permissions = await readPermissions(job.thread, repo.mirror, settings, harness);
  const merge = mergeLeft ? mergeLeft.unresolved : job.thread.merges.unresolved;
  const unresolved = start.work.files === start.work.head ? undefined : merge?.files;
  const supportingText = paragraphs(
    unresolved && mergeToFinish(unresolved),
    mergeLeft?.supportingText ?? message.supportingText,
    start.stacked?.supportingText,
  );
  const [prompt, agentSettings] = await Promise.all([
    buildPrompt(job, repo, settings, start, { ...message, supportingText }, "run", permissions),
    fetchAgentSettings(job, repo, settings, start.work.head),
    // The worktree will need them, and reports a failure.
    repo.fetchTags().catch(() => {}),
  ]);

  if ((await job.engine.now()) - job.issue.observed.at > FRESH_MS) await job.refresh();
  if (job.claim.closing.aborted) return { wait: 0 };
  const { base, stacked, ...caughtUp } = start;
  await job.dispatch({
    type: "run-started",
    thread: id,
    message,
    agent,
    before,
    start: caughtUp,
    base,
    config: settings.config,
    detected: settings.commands.detected,
    stacked,
    mergeLeft,
    inlineComments: prompt.inlineComments,
  });
  const started = activeRun(job.thread);
  // The start is refused if the thread has changed since the prompt was built.
  if (!started) return repeatIfRunnable(job);
  const context = { harness, settings: agentSettings, permissions, prompt, meter, accounts };
  await inWorktree(() => executeRun(job, repo, started, context));
}

export const runEffect = issueEffect<"run">({
  key: ({ thread }) => thread,
  queue: "runs",
  priority: "normal",
  tries: 12,
  withoutAccess: (thread) => (activeRun(thread) ? "wait" : "drop"),
  run,
  async giveUp(job, error, { thread }) {
    const number = activeRun(job.thread)?.number;
    if (number === undefined) return failThread(job, error, "start the run");
    const result = { kind: "failed", reason: explainFailure(error, "start the run") } as const;
    const spent = await finalizeRun(job, runName(thread, number));
    return job.dispatch({ type: "run-ended", thread, run: number, result, unsaved: true, ...spent });
  },
});
