import { ignoreStatus } from "../../github/errors.ts";
import { postReviewOnce } from "../../github/pulls/post-review.ts";
import { listReviewThreads, type ReviewThread } from "../../github/pulls/reviews.ts";
import { joinComments, toInlineComments } from "../../threads/answers/rules.ts";
import type { Finding, ReviewAnswer } from "../../threads/model/documents.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { isClean } from "../../threads/review/answer.ts";
import { findReview } from "../../threads/review/rules.ts";
import { formatFindings } from "../../threads/wording/prompts/review.ts";
import { formatInlineFinding, formatReviewBody } from "../../threads/wording/review.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";

/** Posts the stored answer of a reviewer. Safe to repeat from any point. */
async function postReview(job: IssueJob, { id }: EffectOf<"post-review">) {
  await job.refresh();
  const review = findReview(job.issue, id);
  if (!review?.answer) return;
  const { pull, commit, answer, at } = review;
  const repository = await job.repository();
  const post = (inline: Finding[]) =>
    postReviewOnce(repository, pull, {
      topic: `review ${id}-${at}`,
      commit,
      text: formatReviewBody(job.issue, review, answer, inline),
      comments: inline.map((one) => ({ path: one.path, line: one.line, body: formatInlineFinding(one) })),
    });
  const inline = answer.findings.filter(({ isInline }) => isInline);
  // GitHub's diff can differ from git's, as for a very large file. It then refuses the whole review.
  const posted = (await ignoreStatus([422], post(inline))) ?? (await post([]));

  const all = inline.length > 0 ? await listReviewThreads(repository, pull) : [];
  const threads = all.filter(({ comments }) => comments[0]?.review === posted);
  await job.dispatch({ type: "review-posted", id, findings: toFindings(pull, answer, threads) });
}

function toFindings(pull: number, answer: ReviewAnswer, threads: ReviewThread[]) {
  if (isClean(answer)) return undefined;
  const inlineComments = joinComments(toInlineComments(pull, threads));
  return { supportingText: formatFindings(answer, threads), inlineComments };
}

export const postReviewEffect = issueEffect<"post-review">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  run: postReview,
  /** The answer is paid for, so it is posted as a plain comment. */
  async giveUp(job, _error, { id }) {
    const review = findReview(job.issue, id);
    if (!review?.answer) return;
    const { answer } = review;
    const findings = toFindings(review.pull, answer, []);
    const comment = formatReviewBody(job.issue, review, answer, []);
    await job.dispatch({ type: "review-posted", id, findings, comment });
  },
});
