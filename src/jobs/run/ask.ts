import type { JobResult } from "../../engine/queue/claim.ts";
import type { BudgetLimit, Thread } from "../../threads/model/documents.ts";
import { questionName, workAt } from "../../threads/model/state.ts";
import { formatTime } from "../../threads/wording/format.ts";
import { agentFailed, NOT_METERED } from "../../threads/wording/notices.ts";
import { budgetReached, formatRaiseCommand } from "../../threads/wording/spending.ts";
import { explainFailure, issueEffect } from "../effect.ts";
import { fetchThreadSettings } from "../init/settings.ts";
import type { IssueJob, WorkerContext } from "../job.ts";
import { buildPrompt } from "../prompt/prompt.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { provideEnvironment } from "../../environment/provide.ts";
import { buildSetup } from "../repo/toolchains.ts";
import { Accounts, findHarness, isWithinBudget } from "./accounts.ts";
import { finalizeUsage, RunMeter } from "./meter.ts";
import { openWorktree } from "./open-worktree.ts";
import { readPermissions } from "./roles.ts";
import { redirectToHarness } from "./run.ts";
import { fetchBase } from "./starting-point.ts";
import { takeTurn } from "./turn.ts";

/** Answers a side question in a scratch worktree, on a fork of the conversation. Nothing of either is saved. */
async function ask(job: IssueJob, worker: WorkerContext): Promise<JobResult> {
  const { id, agent, branch, conversation } = job.thread;
  const [question] = job.thread.questions.queue;
  if (!question) return;
  const harness = await findHarness(job, worker, agent);
  if (!harness) return redirectToHarness(job, agent);

  const repo = await openJobMirror(job, worker);
  const settings = await fetchThreadSettings(job, repo);
  const run = questionName(id, question.id);
  const reply = async (answer: string, failed = true) => {
    const usage = await finalizeUsage(job, run);
    return job.dispatch({ type: "answered", thread: id, question: question.id, answer, failed, usage });
  };
  const accounts = new Accounts(job, worker, settings.config);
  const limit = await accounts.readLimit(agent);
  if (limit) return reply(describeUsageLimit(limit));
  const meter = new RunMeter(job, settings.config, { run, harness: agent.harness });
  if (!(await isWithinBudget(harness, agent, meter))) return reply(describeBudgetLimit(meter.reached));

  const { branch: baseBranch, commit } = await fetchBase(job, repo, settings);
  const work = job.thread.work ?? workAt(commit);
  const start = { work, hasPersonsWork: false, base: { branch: baseBranch, commit } };
  const permissions = await readPermissions(job.thread, repo.mirror, settings, harness);
  const prompt = await buildPrompt(job, repo, settings, start, question, "question", permissions);

  const scratch = `${id}-ask`;
  const isWanted = ({ questions }: Thread) => questions.queue[0]?.id === question.id;
  const outcome = await worker.janitor.whileInUse(job.issue.key, scratch, () =>
    job.watchThread(isWanted, async (signal) => {
      const request = { repo: job.issue.key.repo, thread: scratch, branch, work, author: repo.author };
      const { worktree, note } = await openWorktree(job, repo, request);
      // A question can be answered without the tools.
      const environment = await provideEnvironment(worker, { ...settings.commands, required: [] }, signal);
      const setup = buildSetup(settings.commands, environment, worker.limits);
      if (setup) await worktree.setUp({ ...setup, base: commit, signal });
      return takeTurn(job, worker, {
        harness,
        agent,
        settings,
        environment,
        permissions,
        worktree,
        prompt,
        note,
        conversation,
        fork: true,
        meter,
        askPermission: denyPermission,
        signal,
      });
    }),
  );
  const { result, refusedHosts } = outcome;
  switch (result.kind) {
    case "done":
      return reply(result.summary, false);
    case "failed":
      return reply(agentFailed(result.reason, result.log, refusedHosts));
    case "over-budget":
      return reply(describeBudgetLimit(meter.reached));
    case "limited":
      return reply(describeUsageLimit(await accounts.recordLimit(agent, result.resetsAt)));
    case "overloaded":
      return reply("The model's API is overloaded.");
    default:
      return job.claim.closing.aborted ? { wait: 0 } : reply("The agent was stopped.");
  }
}

const denyPermission = async () => ({
  allowed: false,
  reason: "A side question gets no permissions. Answer from what you can read.",
});
const describeUsageLimit = ({ until }: { until: number }) =>
  `The harness is at its usage limit until ${formatTime(until)}.`;
const describeBudgetLimit = (limit: BudgetLimit | undefined) =>
  limit ? `${budgetReached(limit)} ${formatRaiseCommand(limit)} raises it.` : NOT_METERED;

export const askEffect = issueEffect<"ask">({
  key: ({ thread }) => thread,
  queue: "runs",
  priority: "normal",
  // Each try may cost money.
  tries: 3,
  withoutAccess: "wait",
  run: ask,
  async giveUp(job, error, { thread }) {
    const question = job.thread.questions.queue[0]?.id ?? 0;
    const answer = explainFailure(error, "ask the agent");
    const usage = await finalizeUsage(job, questionName(thread, question));
    await job.dispatch({ type: "answered", thread, question, answer, failed: true, usage });
  },
});
