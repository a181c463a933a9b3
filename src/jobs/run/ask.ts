import type { Performed } from "../../engine/queue/run-effect.ts";
import type { Limit, Thread } from "../../threads/model/documents.ts";
import { questionName } from "../../threads/model/state.ts";
import { moment } from "../../threads/wording/format.ts";
import { agentFailed, NOT_METERED } from "../../threads/wording/notices.ts";
import { budgetReached, raiseOf } from "../../threads/wording/spending.ts";
import { Accounts, harnessFor, withinBudget } from "./accounts.ts";
import { briefingOf } from "../prompt/prompt.ts";
import type { Job, Workshop } from "../job.ts";
import { RunMeter, finalUsageOf } from "./meter.ts";
import { powersOf } from "./roles.ts";
import { otherWorker } from "./run.ts";
import { Site } from "../work/stored-work.ts";
import { openWhole } from "../repo/checkout-sources.ts";
import { baseOf } from "./starting-point.ts";
import { takeTurn } from "./turn.ts";
import { issueEffect, explainFailure } from "../effect.ts";

/** Answers a side question in a scratch worktree, on a fork of the conversation. Nothing of either is saved. */
async function ask(job: Job, workshop: Workshop): Promise<Performed> {
  const {
    id,
    questions: {
      queue: [question],
    },
    agent,
    branch,
    conversation,
  } = job.thread;
  if (!question) return undefined;
  const harness = await harnessFor(job, workshop, agent);
  if (!harness) return otherWorker(job, agent);

  const site = await Site.open(job, workshop);
  const rules = await site.rules();
  const run = questionName(id, question.id);
  const reply = async (answer: string, failed = true) => {
    const usage = await finalUsageOf(job, run);
    return job.dispatch({ type: "answered", thread: id, question: question.id, answer, failed, usage });
  };
  const accounts = new Accounts(job, workshop, rules.config);
  const limit = await accounts.limitOf(agent);
  if (limit) return reply(atLimit(limit));
  const meter = new RunMeter(job, rules.config, { run, harness: agent.harness });
  if (!(await withinBudget(harness, agent, meter))) return reply(overBudget(meter.reached));

  const { branch: baseBranch, commit } = await baseOf(site, rules);
  const work = job.thread.work ?? { head: commit, files: commit };
  const start = { work, shared: false, base: { branch: baseBranch, commit } };
  const powers = await powersOf(site, rules, harness);
  const briefing = await briefingOf(site, rules, start, question, "question", powers);

  const scratch = `${id}-ask`;
  const wanted = ({ questions: { queue: questions } }: Thread) => questions[0]?.id === question.id;
  const outcome = await workshop.janitor.sparing(job.issue.key, scratch, () =>
    job.watching(wanted, async (signal) => {
      const { worktree, note } = await openWhole(site, {
        repo: job.issue.key.repo,
        thread: scratch,
        branch,
        work,
        author: site.author,
      });
      const setup = site.setupOf(rules.commands);
      if (setup) await worktree.setUp({ ...setup, base: commit, signal });
      return takeTurn(site, {
        harness,
        agent,
        rules,
        powers,
        worktree,
        briefing,
        note,
        conversation,
        fork: true,
        meter,
        permit,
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
      return reply(overBudget(meter.reached));
    case "limited":
      return reply(atLimit(await accounts.reached(agent, result.resetsAt)));
    case "overloaded":
      return reply("The model's API is overloaded.");
    default:
      return job.task.closing.aborted ? { wait: 0 } : reply("The agent was stopped.");
  }
}

const permit = async () => ({
  allowed: false,
  reason: "A side question gets no permissions. Answer from what you can read.",
});
const atLimit = ({ until }: { until: number }) => `The harness is at its usage limit until ${moment(until)}.`;
const overBudget = (limit: Limit | undefined) =>
  limit ? `${budgetReached(limit)} ${raiseOf(limit)} raises it.` : NOT_METERED;

export const askEffect = issueEffect<"ask">({
  key: ({ thread }) => thread,
  queue: "runs",
  priority: "normal",
  // Each try may cost money.
  tries: 3,
  whileLost: "wait",
  run: ask,
  async giveUp(job, error, { thread }) {
    const question = job.thread.questions.queue[0]?.id ?? 0;
    const answer = explainFailure(error, "ask the agent");
    const usage = await finalUsageOf(job, questionName(thread, question));
    await job.dispatch({ type: "answered", thread, question, answer, failed: true, usage });
  },
});
