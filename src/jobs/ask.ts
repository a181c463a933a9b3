import type { Outcome } from "../agents/contract.ts";
import type { Performed } from "../engine/perform.ts";
import type { Thread } from "../threads/documents.ts";
import { agentFailed, overBudget } from "../threads/wording/notices.ts";
import { briefingOf } from "./briefing.ts";
import type { Job, Workshop } from "./job.ts";
import { OTHER_WORKER } from "./run.ts";
import { Site } from "./site.ts";
import { baseOf } from "./starting-point.ts";
import { budgetFor, harnessFor, takeTurn } from "./turn.ts";

/** Answers a side question in a scratch worktree, on a fork of the conversation. Nothing of either is saved. */
export async function ask(job: Job, workshop: Workshop): Promise<Performed> {
  const {
    id,
    questions: [question],
    agent,
    branch,
    conversation,
  } = job.thread;
  if (!question) return undefined;
  const harness = await harnessFor(job, workshop, agent);
  if (!harness) return OTHER_WORKER;

  const site = await Site.open(job, workshop);
  const rules = await site.rules();
  const budget = budgetFor(job, rules);
  const { branch: baseBranch, commit } = await baseOf(site, rules);
  const work = job.thread.work ?? { head: commit, files: commit };
  const start = { work, shared: false, base: { branch: baseBranch, commit } };
  const briefing = await briefingOf(site, rules, start, question, "question");

  const scratch = `${id}-ask`;
  const wanted = ({ questions }: Thread) => questions[0]?.id === question.id;
  const outcome = await workshop.janitor.sparing(job.issue.key, scratch, () =>
    job.watching(wanted, async (signal) => {
      const { worktrees, limits } = workshop;
      const worktree = await worktrees.open({
        repo: job.issue.key.repo,
        thread: scratch,
        branch,
        work,
        author: site.author,
      });
      const command = rules.commands.setup;
      if (command)
        await worktree.setUp({
          command,
          base: commit,
          limits: { time: limits.setup, output: limits.output },
          signal,
        });
      return takeTurn(site, { harness, agent, worktree, briefing, conversation, fork: true, budget, signal });
    }),
  );
  if (outcome.result.kind === "stopped" && job.task.closing.aborted) return { wait: 0 };
  const failed = outcome.result.kind !== "done";
  await job.dispatch({
    type: "answered",
    thread: id,
    question: question.id,
    answer: answerOf(outcome, budget),
    failed,
    cost: outcome.cost,
  });
  return undefined;
}

function answerOf({ result, refusedHosts }: Outcome, budget: number): string {
  if (result.kind === "done") return result.summary;
  if (result.kind === "failed") return agentFailed(result.reason, result.log, refusedHosts);
  if (result.kind === "over-budget") return overBudget(budget);
  return result.kind === "limited" ? "The harness is at its usage limit." : "The agent was stopped.";
}
