import { isReviewBot } from "../../config/schema/review-bots.ts";
import { RetryLaterError } from "../../github/errors.ts";
import { filterByWriters } from "../../github/people.ts";
import { fetchReview, listReviewThreads, type ReviewThread } from "../../github/pulls/reviews.ts";
import type { Comment, Setting } from "./comments.ts";
import type { WebhookContext } from "./context.ts";

/** A review and its comments can get times that differ by this much. */
export const SUBMIT_TOLERANCE_MS = 1000;
/** For this long, a comment that GitHub does not list may be late, and not deleted. */
const LAG_MS = 5000;

export type ReviewContext = WebhookContext<"pull_request_review" | "pull_request_review_comment">;

/** A review's text, or one of its inline comments. */
export interface Part extends Comment {
  /** Of an inline comment. */
  id?: number;
  /** An edit is not a command. */
  isEdited?: boolean;
}

export const toReviewPart = (
  number: number,
  review: { node_id: string; body: string | null; submitted_at?: string; commit_id?: string | null },
): Part => ({
  body: review.body ?? "",
  writtenAt: Date.parse(review.submitted_at ?? ""),
  commit: review.commit_id,
  replyTo: { number },
  reactTo: { kind: "review", node: review.node_id },
});

export const toInlinePart = (
  number: number,
  first: number,
  { id, body, createdAt, commit }: { id: number; body: string; createdAt: number; commit: string },
): Part => ({
  id,
  body,
  writtenAt: createdAt,
  commit: id === first ? commit : undefined,
  replyTo: { number, reviewComment: first },
  reactTo: { kind: "review-comment", id },
});

/** All parts of a review, its text first. `heard` is the one that the webhook has brought, and stays as it is. */
export async function fetchParts(
  context: ReviewContext,
  setting: Setting,
  review: number | null | undefined,
  heard: Part,
): Promise<Part[]> {
  const { number } = setting.item;
  const repository = await context.repository();
  const all = await listReviewThreads(repository, number);
  const listed = heard.id && review ? await fetchReview(repository, number, review) : undefined;
  const summary = heard.id ? listed && toReviewPart(number, listed) : heard;
  const parts = summary ? [summary] : [];
  for (const thread of all) {
    for (const comment of thread.comments) {
      if (comment.id !== heard.id && (!review || comment.review !== review)) continue;
      const isEdited = !summary || comment.updatedAt > summary.writtenAt + SUBMIT_TOLERANCE_MS;
      const part =
        comment.id === heard.id ? heard : { ...toInlinePart(number, thread.id, comment), isEdited };
      const earlier = await listEarlierComments(context, setting, thread, part);
      parts.push({
        ...part,
        threads: [{ ...thread, comments: [...earlier, { ...comment, body: part.body }] }],
      });
    }
  }
  if (parts.some(({ id }) => id === heard.id)) return parts;
  if ((await context.engine.now()) < context.at + LAG_MS) throw new RetryLaterError(1000);
  return [...parts, heard];
}

/** A command approves the comments above it, whoever wrote them, but not later edits to them. Other replies approve none. */
async function listEarlierComments(
  context: ReviewContext,
  { find, config }: Setting,
  { comments }: ReviewThread,
  { id: own = 0, body, writtenAt, isEdited }: Part,
) {
  const earlier = comments.filter(({ id, updatedAt }) => id < own && updatedAt <= writtenAt);
  if (earlier.length === 0) return [];
  const repository = await context.repository();
  const byWriters = await filterByWriters(repository, earlier);
  const marked = earlier.map((one) => ({ ...one, isByOutsider: !byWriters.includes(one) }));
  if (!isEdited && find(body)) return marked;
  const bots = [repository.app.login, ...(config?.["review-bots"] ?? [])];
  return marked.filter(
    (one) => !one.isByOutsider || (!one.human && isReviewBot(bots, { login: one.author, type: "Bot" })),
  );
}

/** The review threads of all the parts, each once, and each comment in them once. */
export function joinThreads(parts: Part[]) {
  const all = parts.flatMap(({ threads = [] }) => threads);
  return [...new Map(all.map((thread) => [thread.id, thread])).values()].map((thread) => {
    const listed = all.filter(({ id }) => id === thread.id).flatMap(({ comments }) => comments);
    const comments = [...new Map(listed.map((one) => [one.id, one])).values()];
    return { ...thread, comments: comments.toSorted((one, other) => one.id - other.id) };
  });
}
