import type { Issue, Run, Thread } from "../model/documents.ts";
import type { Draft } from "../issue/draft.ts";
import { callForHelp, enqueue, homeOf, settle, startThread } from "../issue/transitions.ts";
import { isSettled } from "../model/state.ts";
import * as words from "../wording/plans.ts";
import { type Choices, problemsOf } from "./validation.ts";
import { readPlan, withoutPlan } from "./parse.ts";
import { fanOut } from "./starting.ts";

/** How often in a row a plan that fails its check goes back to the planner. */
const MOST_RETURNS = 2;

/** The threads that a new plan would work beside. */
export const inTheWay = ({ threads }: Issue) =>
  threads.flatMap((thread) =>
    isSettled(thread) || thread.kind === "planner" || thread.kind === "child" ? [] : thread.id,
  );

/** The planner has ended its turn, and `answer` is its last message. */
export function planned(draft: Draft, planner: Thread, run: Run, answer: string, choices: Choices): void {
  if (planner.queue.length > 0) return;
  const outline = readPlan(answer);
  const problems =
    "problems" in outline ? outline.problems : problemsOf(draft.issue, outline, choices, { strict: true });
  const { by, replyTo: place } = run.message;
  if ("problems" in outline || problems.length > 0) {
    // A run that was cut short has given no plan.
    const answers = planner.runs.filter(({ outcome }) => outcome === "done");
    const returns = answers.length - 1 - answers.findLastIndex(({ message }) => message.origin !== "fix");
    if (returns >= MOST_RETURNS) return callForHelp(draft, planner, "failed", words.keepsFailing(problems));
    return enqueue(draft, planner, {
      origin: "fix",
      by,
      replyTo: place,
      text: words.SENT_BACK,
      evidence: problems.join("\n"),
    });
  }
  const waits =
    draft.issue.config.plan.approve || planner.hold !== undefined || inTheWay(draft.issue).length > 0;
  const shown = draft.show(
    place ?? homeOf(draft, planner),
    words.proposed(by, outline, withoutPlan(answer), waits),
  );
  planner.proposal = { ...outline, shown };
  if (!waits) carryOut(draft, planner, by);
}

/** Starts what the planner has proposed. Gives the new threads. */
export function carryOut(draft: Draft, planner: Thread, by: string): Thread[] {
  const { proposal, task, agent, label, instructions } = planner;
  if (!proposal) return [];
  planner.proposal = undefined;
  settle(draft, planner, "planned");
  const commission = { askedBy: by, task, agent, label, instructions };
  const threads =
    proposal.tasks.length > 1
      ? fanOut(draft, proposal, commission)
      : [startThread(draft, commission, { origin: "task", by, text: "" })];
  for (const thread of threads) thread.waits.ignoresBlockers = planner.waits.ignoresBlockers;
  return threads;
}
