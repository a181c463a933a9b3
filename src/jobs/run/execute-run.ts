import type { AgentRun, Harness, Outcome } from "../../agents/contract.ts";
import { isTransient } from "../../github/client/retry.ts";
import { RetryLaterError } from "../../github/errors.ts";
import type { Run, Thread } from "../../threads/model/documents.ts";
import type { RunEnded, RunResult, RunWorkspace } from "../../threads/model/inputs.ts";
import { getSender } from "../../threads/model/senders.ts";
import { activeRun, getRunHistory, getThread, runName, workAt } from "../../threads/model/state.ts";
import { buildCommitMessage } from "../../threads/wording/commits.ts";
import { askForAnswers } from "../../threads/wording/answers.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import * as notices from "../../threads/wording/notices.ts";
import { steeredBy } from "../../threads/wording/prompts/directions.ts";
import { collisionNote } from "../../threads/wording/repository/batch.ts";
import type { Mirror, Worktree } from "../../worktrees/contract.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import { hasAttachment } from "../prompt/images.ts";
import type { Prompt } from "../prompt/delivery.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { restoreCommit, storeWork } from "../work/stored-work.ts";
import type { Accounts } from "./accounts.ts";
import { withCheckpoints } from "./checkpoints.ts";
import { finalizeRun, type RunMeter } from "./meter.ts";
import { openWorktree } from "./open-worktree.ts";
import { PermissionRequests } from "./permission-requests.ts";
import { Recorder } from "./recorder.ts";
import { type PreparedEnvironment, prepareEnvironment, setUp } from "./set-up.ts";
import { readRoles, type RolePermissions } from "./roles.ts";
import { buildWorktreeRequest, saveRun, storeConversationRef } from "./save-run.ts";
import { mustAsk, takeTurn, type TurnRequest } from "./turn.ts";

interface RunContext {
  harness: Harness;
  settings: RepoSettings;
  permissions: RolePermissions;
  prompt: Prompt;
  meter: RunMeter;
  accounts: Accounts;
}

function ignoreTransient(error: unknown): undefined {
  if (!(error instanceof RetryLaterError) && !isTransient(error)) throw error;
  return undefined;
}

/** Runs a started run to its end. However it ends, its files are saved and the thread is updated. */
export async function executeRun(
  job: IssueJob,
  repo: RepoMirror,
  run: Run,
  context: RunContext,
): Promise<void> {
  const { worker } = repo;
  const ended: Omit<RunEnded, "result"> = { type: "run-ended", thread: job.thread.id, run: run.number };
  const recorder = new Recorder(job, run.number);
  let result: RunResult = { kind: "interrupted", crashed: false };
  job.log.info({ run: run.number, harness: run.agent.harness }, "A run has started");
  try {
    const prepared =
      job.thread.kind === "home" ? {} : await prepareEnvironment(job, worker, context.settings);
    // If GitHub is unavailable, this run counts as interrupted, and the next one waits for GitHub.
    const request = { ...buildWorktreeRequest(job, repo.author, run), setup: prepared?.setup };
    const opened = prepared && (await openWorktree(job, repo, request).catch(ignoreTransient));
    const outcome = opened && (await runAgent(job, repo, run, { ...context, ...prepared }, opened, recorder));
    if (opened && outcome) {
      const { worktree, baseTip } = opened;
      // Record a usage limit before saving, so that other threads see it at once.
      const limit =
        outcome.result.kind === "limited" && (await context.accounts.recordLimit(run.agent, outcome.result));
      ended.unsaved = true;
      const latest = getThread(await job.engine.store.read(job.issue.key), ended.thread);
      const current = activeRun(latest ?? job.thread);
      const waits = current?.question ?? current?.waits;
      const summary = outcome.result.kind === "done" && !waits ? outcome.result.summary : undefined;
      const message = summary === undefined ? undefined : buildCommitMessage(job.thread, summary);
      const toSave = { message, conversation: outcome.conversation };
      const { saved, aside, unfinished } = await saveRun(job, repo, run, worktree, toSave);
      Object.assign(ended, { saved, aside, unsaved: undefined });
      if (job.thread.kind === "planner")
        ended.options = {
          harnessNames: await job.services.harnessNames(),
          roles: (await readRoles(repo.mirror, context.settings)).map(({ name }) => name),
        };
      if (limit) result = { kind: "limited", ...limit };
      else if (summary !== undefined && unfinished)
        result = {
          kind: "failed",
          reason: paragraphs(notices.leftUnfinished(unfinished), notices.quoted(summary, 30_000)),
        };
      else result = await toRunResult(job, repo.mirror, outcome, { ...saved.work, baseTip }, context.meter);
    }
  } catch (error) {
    job.claim.lost.throwIfAborted();
    if (!(error instanceof NeedsHumanError)) job.log.error({ err: error }, "A run failed");
    const doing = ended.unsaved ? "save the run's files, which stay in its worktree" : "run the agent";
    result = {
      kind: "failed",
      reason: error instanceof NeedsHumanError ? error.message : notices.gaveUp(doing, String(error)),
    };
  } finally {
    await recorder.close();
  }
  const spent = await finalizeRun(job, runName(ended.thread, run.number));
  await job.dispatch({ ...ended, ...spent, result, children: recorder.listSubAgents() });
  job.log.info({ run: run.number, outcome: result.kind }, "A run has ended");
  job.engine.counters.count("runs", result.kind);
  if (!ended.unsaved) await job.archive.dropCheckpoint(run.number);
}

/** Undefined if the run was stopped before the agent began. */
function runAgent(
  job: IssueJob,
  repo: RepoMirror,
  run: Run,
  context: RunContext & PreparedEnvironment,
  { worktree, note: worktreeNote, sources }: Awaited<ReturnType<typeof openWorktree>>,
  recorder: Recorder,
): Promise<Outcome | undefined> {
  const { worker } = repo;
  const { id, conversation } = job.thread;
  let agent: AgentRun | undefined;
  let addNote: ((text: string) => void) | undefined;
  const steered = new Set<number>();
  const warnedOf = new Set<string>();
  const requests = new PermissionRequests(job, worker.limits);

  async function onThreadChange(thread: Thread): Promise<boolean> {
    const { stop, steering = [], collisions = [] } = activeRun(thread) ?? { stop: "drop" };
    if (stop) return false;
    requests.onThreadChange?.(thread);
    for (const { other, files } of collisions) {
      if (!addNote || warnedOf.has(other)) continue;
      warnedOf.add(other);
      addNote(collisionNote(other, files));
    }
    for (const message of steering.filter((waiting) => !steered.has(waiting.id))) {
      if (!agent) break;
      // If the agent cannot be steered, or the text has images, interrupt the run. It restarts with the text in its
      // prompt.
      const text = paragraphs(
        steeredBy(getSender(thread, message)),
        message.text,
        message.supportingText,
        askForAnswers(message.inlineComments),
      );
      if (!agent.steer || hasAttachment(repo.repository, text)) return false;
      if (!agent.steer(text)) break;
      steered.add(message.id);
      recorder.add({ type: "message", text });
      await job.dispatch({ type: "steered", thread: id, message: message.id });
    }
    return true;
  }

  return job.watchThread(onThreadChange, async (signal) => {
    const needsSetUp = worktree.needsSetUp && job.thread.kind !== "home";
    const setupNote = needsSetUp ? await setUp(job, run, context, worktree, recorder, signal) : undefined;
    if (signal.aborted) return undefined;
    const { base, work: start } = job.thread;
    // The next thread is likely to start where this one does.
    if (needsSetUp && !job.thread.init && base.branch && base.commit && base.commit === start?.files) {
      const { setup } = context;
      const spare = { repo: job.issue.key.repo, branch: base.branch, base: base.commit, sources, setup };
      void worker.worktrees.requestSpare(spare);
    }
    const where = { worker: worker.name, directory: worktree.mounts.cwd.source };
    await job.dispatch({ type: "worktree-opened", thread: id, token: worktree.token, where });
    const turn: TurnRequest = {
      ...context,
      agent: run.agent,
      worktree,
      isSetUp: context.setup !== undefined && !setupNote,
      note: paragraphs(worktreeNote, setupNote),
      conversation,
      fork: conversation?.thread !== id,
      tools: job.services.toolsFor(job.claim, buildWorkspace(job, repo, run, context, worktree)),
      askPermission: (request, withdrawn) => requests.request(request, AbortSignal.any([signal, withdrawn])),
      signal,
      onStart(started, text, note) {
        agent = started;
        addNote = note;
        recorder.add({ type: "message", text });
      },
      onEvent: (event) =>
        event.type === "conversation" ? void storeConversationRef(job, run, event) : recorder.add(event),
    };
    return withCheckpoints(job, repo, run, worktree, () => takeTurn(job, worker, turn));
  });
}

function buildWorkspace(
  job: IssueJob,
  repo: RepoMirror,
  run: Run,
  context: RunContext,
  worktree: Worktree,
): RunWorkspace {
  const { thread } = job;
  return {
    thread: thread.id,
    kind: thread.kind,
    mayDelegate: context.permissions.mayDelegate,
    tools: context.permissions.tools,
    asksPermission: mustAsk(thread, context),
    async snapshot() {
      const files = await worktree.snapshot();
      await storeWork(job, repo, workAt(files), thread.base.commit ?? run.from);
      return files;
    },
    async restore(theirs) {
      // The thread that stored these commits may be newer than this job's copy of the document.
      await job.refresh();
      await restoreCommit(job, repo, theirs.files);
    },
    roles: () => readRoles(repo.mirror, context.settings),
  };
}

async function toRunResult(
  job: IssueJob,
  mirror: Mirror,
  { result, refusedHosts }: Outcome,
  { head, baseTip }: { head: string; baseTip?: string },
  meter: RunMeter,
): Promise<RunResult> {
  switch (result.kind) {
    case "done":
      return {
        kind: (await hasNothingNew(job, mirror, head, baseTip)) ? "empty" : "done",
        summary: result.summary,
        refusedHosts,
      };
    case "failed":
      return { kind: "failed", reason: notices.agentFailed(result.reason, result.log, refusedHosts) };
    case "overloaded":
      return result;
    case "over-budget":
      if (!meter.reached) return { kind: "failed", reason: notices.NOT_METERED };
      // The budget may have been raised while the work was being saved.
      if (await meter.canSpend(meter.reached.unit === "dollars"))
        return { kind: "interrupted", crashed: false };
      return { kind: "over-budget", limit: meter.reached };
    case "conversation-lost":
      return { kind: "failed", reason: "The agent lost its conversation as it started." };
    case "limited":
    case "stopped":
      return { kind: "interrupted", crashed: false };
  }
}

/** True if the run made nothing new. It compares with the base and, for a fork with no PR yet, with the work that the fork started from. */
async function hasNothingNew(
  job: IssueJob,
  mirror: Mirror,
  head: string,
  baseTip?: string,
): Promise<boolean> {
  const { base, source, pull, runs, id, planTask } = job.thread;
  const inherited = getRunHistory(job.issue, job.thread).findLast(({ thread }) => thread !== id)?.run;
  const copied =
    runs[0]?.message.origin !== "merge" &&
    source &&
    !pull &&
    ("pull" in source || inherited?.outcome === "done")
      ? runs[0]?.from
      : undefined;
  const tree = await mirror.tree(head);
  // The agent may have merged a newer base, and done nothing else.
  const fork = baseTip && baseTip !== base.commit ? await mirror.mergeBase(baseTip, head) : undefined;
  for (const commit of [base.commit, fork, copied, planTask && !source && !pull ? runs[0]?.from : undefined])
    if (commit && (await mirror.tree(commit)) === tree) return true;
  return false;
}
