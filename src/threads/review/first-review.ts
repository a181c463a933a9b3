// With `review:` in the config, a new PR is reviewed by an agent, and its author answers once, before people are asked.

import { getVerdictKind } from "../../checks/verdict.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { enqueue } from "../issue/transitions.ts";
import type { Issue, Review, Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { reviewerOn } from "../model/senders.ts";
import { getNextAction, getSettleReason } from "../model/state.ts";
import { answerFindings } from "../wording/prompts/review.ts";
import { notReviewed, WHY_NOT_REVIEWED } from "../wording/review.ts";
import { chooseReviewer } from "./reviewer.ts";

/** Whether an agent's review of the thread's PR, which may not be open yet, still comes before people are asked. */
export const precedesPeople = ({ config }: Issue, { pull, firstReview, init }: Thread) =>
  pull ? firstReview !== undefined : Boolean(config.review) && !init;

/** Whether only the repository's CI keeps the review from starting. */
export const awaitsChecks = (thread: Thread) =>
  thread.firstReview === "due" && !thread.review && getNextAction(thread) === "idle";

/** Ends the first review, however far it has come. */
export function askPeople(draft: IssueDraft, thread: Thread): void {
  if (!thread.firstReview) return;
  thread.firstReview = undefined;
  if (thread.pull) thread.pull.untriaged = true;
  draft.addEffect({ type: "ask-people", thread: thread.id });
}

function skip(draft: IssueDraft, thread: Thread, why: string): void {
  draft.reply(thread, notReviewed(why));
  askPeople(draft, thread);
}

/** Any fix for these checks is queued by now, so a thread that is still idle has nothing about to change. */
export function onChecksEnded(draft: IssueDraft, thread: Thread, event: EventOf<"checks-ended">): void {
  const { pull, pushed, checks } = thread;
  if (!awaitsChecks(thread) || pull?.state !== "open" || pushed !== event.head) return;
  if (!draft.issue.config.review) return askPeople(draft, thread);
  if (checks.verdict && getVerdictKind(checks.verdict) === "fails")
    return skip(draft, thread, WHY_NOT_REVIEWED.fails);
  const agent = chooseReviewer(draft.issue.config, thread, event.harnessNames);
  if ("problem" in agent) return skip(draft, thread, agent.problem);
  thread.review = { id: draft.nextId(), at: draft.now, pull: pull.number, commit: pushed, agent, text: "" };
}

/** The author's run uses no round of `autofix`, since there is at most one for each PR. */
export function handToAuthor(draft: IssueDraft, thread: Thread, review: Review): void {
  if (!thread.findings) return askPeople(draft, thread);
  thread.firstReview = "answering";
  enqueue(draft, thread, {
    origin: "review",
    by: thread.askedBy,
    from: reviewerOn(review.agent.harness),
    text: answerFindings(review.commit),
    ...thread.findings,
  });
  thread.findings = undefined;
}

/** People are asked once the author is done, or as soon as the thread cannot go on without one of them. */
export function advanceFirstReview(draft: IssueDraft, thread: Thread): void {
  const { firstReview, review, hold, pull } = thread;
  if (!firstReview || pull?.state !== "open") return;
  // A closed PR is observed as open before its thread resumes, and one that was not picked is about to be closed.
  const settled = getSettleReason(thread);
  if (settled && settled !== "pull-closed" && settled !== "not-picked") return askPeople(draft, thread);
  if (review) return;
  const isStuck = hold !== undefined && "reason" in hold && !hold.accessLost;
  if (firstReview === "due" && isStuck) skip(draft, thread, WHY_NOT_REVIEWED.stuck);
  if (firstReview === "answering" && (isStuck || getNextAction(thread) === "idle")) askPeople(draft, thread);
}
