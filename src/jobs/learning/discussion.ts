import { listComments } from "../../github/issues/comments.ts";
import { filterByWriters, toAuthor } from "../../github/people.ts";
import { listReviews, listReviewThreads } from "../../github/pulls/reviews.ts";
import type { Repository } from "../../github/repository.ts";
import { cut } from "../../text/cut.ts";
import { visibleText } from "../../text/markdown/visible.ts";
import { saysNothing } from "../../threads/learning/rule.ts";
import type { Issue, Lesson, ReplyTarget } from "../../threads/model/documents.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { formatComment, formatReview } from "../../threads/wording/prompts/supporting-text.ts";
import type { IssueJob } from "../job.ts";

const MAX_DISCUSSION_BYTES = 40_000;
const COMMAND = /^\s*(?:@\S+\s+)?\/(?:coppice\s+)?[a-z]+/i;

export const isOnPull = ({ isPull, key }: Issue, { number }: ReplyTarget) => isPull || number !== key.number;

/** A command with no text of its own teaches nothing. */
const hasWords = ({ body }: { body: string }) => !saysNothing(visibleText(body).replace(COMMAND, ""));

/** All that writers have said on an issue or a PR. If it is too long, the oldest comments go first. */
async function fetchDiscussion(repository: Repository, number: number, isPull: boolean): Promise<string> {
  const reviews = (isPull ? await listReviews(repository, number) : []).map((review) => ({
    ...toAuthor(review.user),
    body: review.body ?? "",
    at: Date.parse(review.submitted_at ?? ""),
  }));
  const plain = [...(await listComments(repository, number)), ...reviews].toSorted((a, b) => a.at - b.at);
  const threads = isPull ? await listReviewThreads(repository, number) : [];
  const all = [...plain, ...threads.flatMap(({ comments }) => comments)];
  const trusted = new Set((await filterByWriters(repository, all)).filter(hasWords));
  const inline = threads
    .map((thread) => ({ ...thread, comments: thread.comments.filter((one) => trusted.has(one)) }))
    .filter(({ comments }) => comments.length > 0);
  const said = plain.filter((one) => trusted.has(one)).map(({ author, body }) => formatComment(author, body));
  return cut(paragraphs(...said, formatReview("", inline)), MAX_DISCUSSION_BYTES, "end");
}

/** The review, the inline thread or the text that the command came with, and otherwise the whole discussion. */
export async function fetchSupportingText(job: IssueJob, lesson: Lesson): Promise<string | undefined> {
  const repository = await job.repository();
  const { replyTo, supportingText } = lesson;
  if (replyTo.reviewComment === undefined)
    return supportingText ?? fetchDiscussion(repository, replyTo.number, isOnPull(job.issue, replyTo));
  const threads = await listReviewThreads(repository, replyTo.number);
  const thread = threads.find(({ id }) => id === replyTo.reviewComment);
  return !thread || thread.comments.some(hasWords) ? supportingText : undefined;
}
