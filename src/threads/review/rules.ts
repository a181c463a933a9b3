// A second agent's review of one PR. Its state is on the PR's thread, or on the issue if the PR is a person's.

import type { IssueDraft } from "../issue/draft.ts";
import type { NewMessage } from "../issue/transitions.ts";
import type { Issue, Review, Thread } from "../model/documents.ts";
import type { EffectRequest } from "../model/effects.ts";
import type { EventOf } from "../model/inputs.ts";
import { getThreadByPull, isSettled } from "../model/state.ts";
import { sumUsage } from "../model/usage.ts";
import { buildWorkerNeeds, getRequiredTags } from "../model/worker-needs.ts";
import { openFindings } from "../wording/prompts/review.ts";
import { reviewFailed } from "../wording/review.ts";
import { advanceFirstReview, askPeople, handToAuthor } from "./first-review.ts";

const getReviewed = (issue: Issue, pull: number) => getThreadByPull(issue, pull) ?? issue;

export function findReview(issue: Issue, id: number): Review | undefined {
  return [issue, ...issue.threads].find(({ review }) => review?.id === id)?.review;
}

export function onReviewAnswered(draft: IssueDraft, event: EventOf<"review-answered">): void {
  const review = findReview(draft.issue, event.id);
  if (review?.answer) return;
  const reviewed = getReviewed(draft.issue, event.pull);
  reviewed.sideUsage = sumUsage([reviewed.sideUsage, event.usage]);
  if (review) Object.assign(review, { answer: event.answer, usage: event.usage });
}

/** A review that was stopped ends here too, and only its cost is left to record. */
export function onReviewFailed(draft: IssueDraft, event: EventOf<"review-failed">): void {
  const { issue } = draft;
  const reviewed = getReviewed(issue, event.pull);
  reviewed.sideUsage = sumUsage([reviewed.sideUsage, event.usage]);
  const review = findReview(issue, event.id);
  if (!review) return;
  reviewed.review = undefined;
  draft.say(reviewFailed(review, event.reason), { number: review.pull }, { isUrgent: !!review.by });
  const thread = getThreadByPull(issue, review.pull);
  if (thread?.firstReview === "due") askPeople(draft, thread);
}

export function onReviewPosted(draft: IssueDraft, event: EventOf<"review-posted">): void {
  const { id, findings, comment } = event;
  const review = findReview(draft.issue, id);
  if (!review) return;
  const reviewed = getReviewed(draft.issue, review.pull);
  reviewed.review = undefined;
  reviewed.findings = findings;
  if (comment) draft.say(comment, { number: review.pull });
  const thread = getThreadByPull(draft.issue, review.pull);
  if (thread?.firstReview === "due") handToAuthor(draft, thread, review);
}

export const isBeingReviewed = ({ review, firstReview }: Thread) => Boolean(review ?? firstReview);

/** Ends the reviews of the threads' PRs and, unless a thread was `named`, of the person's PR. False if there is none. */
export function stopReviews(draft: IssueDraft, threads: Thread[], named: boolean): boolean {
  const { issue } = draft;
  const reviewed = [...(issue.review && !named ? [issue] : []), ...threads.filter(isBeingReviewed)];
  // An answer that is paid for is still posted.
  for (const one of reviewed) if (!one.review?.answer) one.review = undefined;
  for (const thread of threads) askPeople(draft, thread);
  return reviewed.length > 0;
}

/** Gives the last review's findings to the next request on its PR, so that "fix the findings" needs no more words. */
export function withFindings(reviewed: Issue | Thread, message: NewMessage): NewMessage {
  const { findings } = reviewed;
  // A request that comes with inline comments is about those.
  if (!findings || message.inlineComments?.length) return message;
  reviewed.findings = undefined;
  const { supportingText, ...rest } = findings;
  // The supporting text is for the sender's own words.
  return { ...message, ...rest, updates: openFindings(supportingText) };
}

/** Ends the reviews whose PR is no longer open, and moves each first review on. It is part of every decision. */
export function advanceReviews(draft: IssueDraft): void {
  const { issue } = draft;
  if (!issue.observed.open && issue.review) issue.review = undefined;
  for (const thread of issue.threads) {
    // A writer may ask for a review of a settled thread's PR, but Coppice starts no work of its own there.
    if (thread.review && (thread.pull?.state !== "open" || (isSettled(thread) && !thread.review.by)))
      thread.review = undefined;
    advanceFirstReview(draft, thread);
  }
}

/** The effects that the reviews wait for. One must be added again when any part of it changes. */
export function listReviewEffects(issue: Issue | undefined): EffectRequest[] {
  if (!issue) return [];
  const { key, config, threads } = issue;
  return [undefined, ...threads].flatMap((thread): EffectRequest | [] => {
    const { review } = thread ?? issue;
    if (!review) return [];
    const { id, pull, agent, answer } = review;
    if (answer) return { effect: { type: "post-review", id } };
    return {
      effect: { type: "review", id, pull, thread: thread?.id },
      needs: buildWorkerNeeds(getRequiredTags(config, thread), agent.harness),
      slot: { name: `repo/${key.repo}`, limit: config.concurrency },
    };
  });
}
