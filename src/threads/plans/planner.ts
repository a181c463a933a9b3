import type { Issue, Run, Thread } from "../model/documents.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { holdForHuman, enqueue, getDefaultReplyTarget, settle, startThread } from "../issue/transitions.ts";
import { isSettled } from "../model/state.ts";
import * as words from "../wording/plans.ts";
import { type PlanChoices, validatePlan } from "./validation.ts";
import { parsePlan, withoutPlan } from "./parse.ts";
import { startTasks } from "./starting.ts";

/** How often in a row a plan that fails its check goes back to the planner. */
const MAX_REVISIONS = 2;

/** The threads that must end before a new plan can start. */
export const getActiveThreadIds = ({ threads }: Issue) =>
  threads.flatMap((thread) =>
    isSettled(thread) || thread.kind === "planner" || thread.kind === "child" ? [] : thread.id,
  );

/** `answer` is the planner's last message. */
export function onPlannerFinished(
  draft: IssueDraft,
  planner: Thread,
  run: Run,
  answer: string,
  choices: PlanChoices,
): void {
  if (planner.queue.length > 0) return;
  const outline = parsePlan(answer);
  const problems =
    "problems" in outline ? outline.problems : validatePlan(draft.issue, outline, choices, { strict: true });
  const { by, replyTo: place } = run.message;
  if ("problems" in outline || problems.length > 0) {
    // An interrupted run gave no plan, so it does not count.
    const answers = planner.runs.filter(({ outcome }) => outcome === "done");
    const returns = answers.length - 1 - answers.findLastIndex(({ message }) => message.origin !== "fix");
    if (returns >= MAX_REVISIONS) return holdForHuman(draft, planner, "failed", words.keepsFailing(problems));
    return enqueue(draft, planner, {
      origin: "fix",
      by,
      replyTo: place,
      text: words.SENT_BACK,
      evidence: problems.join("\n"),
    });
  }
  const waits =
    draft.issue.config.plan.approve ||
    planner.hold !== undefined ||
    getActiveThreadIds(draft.issue).length > 0;
  const shown = draft.askApproval(
    place ?? getDefaultReplyTarget(draft, planner),
    words.formatProposal(by, outline, withoutPlan(answer), waits),
  );
  planner.proposal = { ...outline, shown };
  if (!waits) startProposal(draft, planner, by);
}

/** Returns the new threads. */
export function startProposal(draft: IssueDraft, planner: Thread, by: string): Thread[] {
  const { proposal, task, agent, label, instructions } = planner;
  if (!proposal) return [];
  planner.proposal = undefined;
  settle(draft, planner, "planned");
  const commission = { askedBy: by, task, agent, label, instructions };
  const threads =
    proposal.tasks.length > 1
      ? startTasks(draft, proposal, commission)
      : [startThread(draft, commission, { origin: "task", by, text: "" })];
  for (const thread of threads) thread.waits.ignoresBlockers = planner.waits.ignoresBlockers;
  return threads;
}
