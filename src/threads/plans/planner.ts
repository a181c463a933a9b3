import type { IssueDraft } from "../issue/draft.ts";
import { enqueue, fail, settle, startThread } from "../issue/transitions.ts";
import type { Issue, Plan, Run, Thread } from "../model/documents.ts";
import { planOf } from "../model/senders.ts";
import { isSecondary, isSettled } from "../model/state.ts";
import * as words from "../wording/plans.ts";
import { SENT_BACK } from "../wording/prompts/planner.ts";
import { parsePlan, withoutPlan } from "./parse.ts";
import { startTasks } from "./starting.ts";
import { type PlanOptions, validatePlan } from "./validation.ts";

/** How often in a row a plan that fails its check goes back to the planner. */
const MAX_REVISIONS = 2;

/** The threads that must end before a new plan can start. */
export const getActiveThreadIds = ({ threads }: Issue) =>
  threads.flatMap((thread) =>
    isSettled(thread) || thread.kind === "planner" || isSecondary(thread) ? [] : thread.id,
  );

/** The plan in a planner's text, or its mistakes. */
export function readProposedPlan(
  issue: Issue,
  text: string,
  options: PlanOptions,
): Plan | { problems: string[] } {
  const plan = parsePlan(text);
  if ("problems" in plan) return plan;
  const problems = validatePlan(issue, plan, options, { strict: true });
  return problems.length > 0 ? { problems } : plan;
}

/** `answer` is the planner's last message. */
export function onPlannerFinished(
  draft: IssueDraft,
  planner: Thread,
  run: Run,
  answer: string,
  options: PlanOptions,
): void {
  if (planner.queue.length > 0) return;
  const plan = readProposedPlan(draft.issue, answer, options);
  const { by, replyTo } = run.message;
  if ("problems" in plan) {
    const { problems } = plan;
    // An interrupted run gave no plan, so it does not count.
    const answers = planner.runs.filter(({ outcome }) => outcome === "done");
    const revisions = answers.length - 1 - answers.findLastIndex(({ message }) => message.origin !== "fix");
    if (revisions >= MAX_REVISIONS) return fail(draft, planner, words.keepsFailing(problems));
    const supportingText = problems.join("\n");
    return enqueue(draft, planner, { origin: "fix", by, replyTo, text: SENT_BACK, supportingText });
  }
  const waits =
    draft.issue.config.plan.approve ||
    planner.hold !== undefined ||
    getActiveThreadIds(draft.issue).length > 0;
  const proposal = words.formatProposal(by, plan, withoutPlan(answer), waits);
  const shown = draft.askApproval(planner, proposal, run.message);
  planner.proposal = { ...plan, shown };
  if (!waits) startProposal(draft, planner, by);
}

/** Returns the new threads. */
export function startProposal(draft: IssueDraft, planner: Thread, by: string): Thread[] {
  const { proposal, task, agent, label, directions } = planner;
  if (!proposal) return [];
  planner.proposal = undefined;
  settle(draft, planner, "planned");
  const request = { askedBy: by, task, agent, label, directions };
  const first = { origin: "task", by, from: planOf(planner.id), text: "" } as const;
  const threads =
    proposal.tasks.length > 1
      ? startTasks(draft, proposal, request, { first })
      : [startThread(draft, request, first)];
  for (const thread of threads) thread.waits.ignoresBlockers = planner.waits.ignoresBlockers;
  return threads;
}
