import { listComments } from "../../github/issues/comments.ts";
import { filterByWriters, toAuthor } from "../../github/people.ts";
import { listReviews, listReviewThreads } from "../../github/pulls/reviews.ts";
import type { Repository } from "../../github/repository.ts";
import { cut } from "../../text/cut.ts";
import { visibleText } from "../../text/markdown/visible.ts";
import { saysNothing } from "../../threads/learning/rule.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { formatComment, formatReview } from "../../threads/wording/prompts/supporting-text.ts";
import { NOTHING_TO_LEARN } from "../../threads/wording/repository/learning.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import type { IssueJob } from "../job.ts";

const MAX_DISCUSSION_BYTES = 40_000;
const COMMAND = /^\s*\/(?:coppice\s+)?[a-z]+/i;

type Request = EffectOf<"learn">;

const isOnPull = ({ issue }: IssueJob, { replyTo }: Request) =>
  issue.isPull || replyTo.number !== issue.key.number;

/** A command with no text of its own teaches nothing. */
const hasWords = ({ body }: { body: string }) => !saysNothing(visibleText(body).replace(COMMAND, ""));

/** The address of the comment or the review that holds the command. */
async function fetchSource(job: IssueJob, request: Request): Promise<string> {
  const repository = await job.repository();
  const { comment, replyTo } = request;
  const home = repository.cloneUrl.replace(/\.git$/, "");
  const page = `${home}/${isOnPull(job, request) ? "pull" : "issues"}/${replyTo.number}`;
  if (!comment) return page;
  if (comment.kind !== "review")
    return `${page}#${comment.kind === "comment" ? "issuecomment-" : "discussion_r"}${comment.id}`;
  const review = (await listReviews(repository, replyTo.number)).find((one) => one.node_id === comment.node);
  return review ? `${page}#pullrequestreview-${review.id}` : page;
}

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
async function fetchSupportingText(job: IssueJob, request: Request): Promise<string | undefined> {
  const repository = await job.repository();
  const { replyTo, supportingText } = request;
  if (replyTo.reviewComment === undefined)
    return supportingText ?? fetchDiscussion(repository, replyTo.number, isOnPull(job, request));
  const threads = await listReviewThreads(repository, replyTo.number);
  const thread = threads.find(({ id }) => id === replyTo.reviewComment);
  return !thread || thread.comments.some(hasWords) ? supportingText : undefined;
}

/** Passes `/learn` on: a rule to the repository's document, and anything else to an agent. */
export const learnEffect = issueEffect<"learn">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  async run(job, request) {
    const { id, by, replyTo, comment, text, agent } = request;
    const { key } = job.issue;
    const asked = { id, by, replyTo, comment };
    const receipt = `learn-${id}`;
    if (!agent) {
      const proposed = { ...asked, issue: key.number, rule: text, source: await fetchSource(job, request) };
      await job.dispatchToRepository({ type: "rule-proposed", proposed }, receipt);
      return;
    }
    const supportingText = await fetchSupportingText(job, request);
    await job.dispatchTo(
      key,
      text || supportingText
        ? { type: "lesson-found", lesson: { ...asked, text, supportingText, agent } }
        : { type: "notice-requested", replyTo, body: NOTHING_TO_LEARN, isUrgent: true },
      receipt,
    );
  },
  giveUp: (job, error, { replyTo }) => replyWithFailure(job, replyTo, error, "read the discussion"),
});
