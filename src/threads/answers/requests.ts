import { visibleText } from "../../text/markdown/visible.ts";
import { withdrawAcceptance } from "../issue/acceptance.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { enqueue, MAX_QUEUED, releaseIfAnswered } from "../issue/transitions.ts";
import type { Issue } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { getThreadByPull, isSettled } from "../model/state.ts";
import { reviewNotQueued, reviewStartedNothing } from "../wording/answers.ts";

/** A person asked for changes, so this uses no round. They did not ask for an agent, so `rounds: 0` turns it off. */
export function onChangesRequested(draft: IssueDraft, { pull, by, review }: EventOf<"changes-requested">) {
  const thread = getThreadByPull(draft.issue, pull);
  if (!thread) return;
  withdrawAcceptance(draft, thread);
  const { autofix } = draft.issue.config;
  if (!review || !autofix.review || autofix.rounds === 0 || isSettled(thread)) return;
  const replyTo = { number: pull };
  if (thread.queue.length >= MAX_QUEUED)
    return draft.say(reviewNotQueued(by, MAX_QUEUED), replyTo, { isUrgent: true });
  releaseIfAnswered(thread);
  enqueue(draft, thread, { origin: "review", by, replyTo, ...review });
}

const hintTopic = (pull: number) => `review hint ${pull}`;

export function mayNeedHint(issue: Issue | undefined, pull: number): boolean {
  const thread = getThreadByPull(issue, pull);
  return (
    thread?.pull?.state === "open" && !isSettled(thread) && !issue?.postedTopics.includes(hintTopic(pull))
  );
}

export function onReviewCommented(draft: IssueDraft, { pull, by, app }: EventOf<"review-commented">): void {
  if (mayNeedHint(draft.issue, pull))
    draft.sayOnce(hintTopic(pull), reviewStartedNothing(by, app), { number: pull });
}

const PRAISE = new Set(
  `lgtm sgtm look looks good great fine right nice neat perfect love thanks thank you thx ship ok okay agreed makes sense
  work job this that it all to me so very much now a lot for the`.split(/\s+/),
);

/** Any words may, in any language, unless all of them are praise. To miss a request is worse than a needless hint. */
export function mayAskForFix(markdown: string): boolean {
  const text = visibleText(markdown).replaceAll(/^>.*|:[\w+-]+:/gm, "");
  return (text.toLowerCase().match(/\p{L}+/gu) ?? []).some((word) => !PRAISE.has(word));
}
