import { visibleText } from "../../text/markdown/visible.ts";
import { withdrawAcceptance } from "../issue/acceptance.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { enqueue, MAX_QUEUED, releaseIfAnswered } from "../issue/transitions.ts";
import type { Issue } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { getThreadByPull, isSettled } from "../model/state.ts";
import { reviewNotQueued, reviewStartedNothing } from "../wording/answers.ts";

/** A person asked for this run, so it uses none of `autofix.rounds`. */
export function onChangesRequested(draft: IssueDraft, { pull, by, review }: EventOf<"changes-requested">) {
  const thread = getThreadByPull(draft.issue, pull);
  if (!thread) return;
  withdrawAcceptance(draft, thread);
  if (!review || !draft.issue.config.autofix.review || isSettled(thread)) return;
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

const PRAISE =
  /^\W*(?:lgtm|sgtm|(?:this |that |it |all )?looks (?:good|great|fine|right)|(?:very )?(?:nice|neat|good|great)|perfect|love|thanks|thank you|ship it|ok|okay|agreed|makes sense)\b/i;
const OBJECTION = /\b(?:but|please|however|though|except|nit|(?:could|can|would) you)\b|```suggestion/i;
const REQUEST =
  /\b(?:should(?:n['’]t)?|must|needs?|instead|let['’]s|missing|wrong|broken|breaks|fails?|crash(?:es)?|bug|typo|(?:do|does|is|wo)n['’]t|(?:does|is) not)\b|(?:^|[.:;,] )\W{0,8}(?:add|avoid|change|drop|fix|handle|keep|make|move|remove|rename|replace|revert|split|update|use)\b/im;

/**
 * A guess, which decides only about a hint. A remark on a line asks for something, unless it is praise or a question.
 * Other text must have the words of a request.
 */
export function asksForFix(markdown: string, { isOnLine }: { isOnLine: boolean }): boolean {
  const text = visibleText(markdown)
    .replaceAll(/^>.*|:[\w+-]+:/gm, "")
    .trim();
  if (OBJECTION.test(text)) return true;
  const sentences = text.split(/(?<=[.!?])\s+|\n/).filter((one) => /\p{L}/u.test(one) && !PRAISE.test(one));
  const isRemark = isOnLine && !PRAISE.test(text);
  return sentences.some((one) => REQUEST.test(one) || (isRemark && !one.endsWith("?")));
}
