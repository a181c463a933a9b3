import { COMMAND_NAMES, getCommand } from "../../commands/shared/list.ts";
import { findCommand } from "../../commands/shared/parse.ts";
import { RetryLaterError } from "../../github/errors.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { listReviews, listReviewThreads } from "../../github/pulls/reviews.ts";
import { getUnpostedNotices } from "../../threads/issue/permissions.ts";
import type { IssueKey, ReplyTarget } from "../../threads/model/documents.ts";
import type { Reactable } from "../../threads/model/effects.ts";
import { visibleText } from "../../text/markdown/visible.ts";
import { formatReview } from "../../threads/wording/prompts/supporting-text.ts";
import { notePullNews } from "./batches.ts";
import {
  dispatchCommand,
  fetchActor,
  type WebhookContext,
  wasEditedAfterEvent,
  findKeyForPull,
  fetchConfig,
  fetchIssueContext,
  toTask,
} from "./context.ts";
import { onBotReview } from "./review-bots.ts";
import { type IssueOrPull, getInboxKey } from "./schemas.ts";

/** Markdown can be crafted to parse slowly, and a non-writer's command is refused anyway. */
const MAX_NON_WRITER_COMMENT_LENGTH = 2000;

interface Comment {
  item: IssueOrPull;
  onPull: boolean;
  body: string;
  writtenAt: string;
  /** The commit that the writer was looking at, where GitHub says. */
  commit?: string | null;
  replyTo: ReplyTarget;
  reactTo: Reactable;
  /** Formats its review or review thread, with `lead` above it. */
  supportingText?(lead: string): Promise<string>;
  requestsChanges?: boolean;
}

export function onComment(context: WebhookContext<"issue_comment">): Promise<void> {
  const { issue, comment } = context.webhook;
  return handleComment(context, {
    item: issue,
    onPull: issue.pull_request !== undefined,
    body: comment.body,
    writtenAt: comment.created_at,
    replyTo: { number: issue.number },
    reactTo: { kind: "comment", id: comment.id },
  });
}

export function onReviewComment(context: WebhookContext<"pull_request_review_comment">): Promise<void> {
  const { pull_request: pull, comment } = context.webhook;
  const first = comment.in_reply_to_id ?? comment.id;
  return handleComment(context, {
    item: pull,
    onPull: true,
    body: comment.body,
    writtenAt: comment.created_at,
    commit: comment.in_reply_to_id ? undefined : comment.original_commit_id,
    replyTo: { number: pull.number, reviewComment: first },
    reactTo: { kind: "review-comment", id: comment.id },
    // A writer's reply approves the comments above it, whoever wrote them, but not later edits to them.
    async supportingText(lead) {
      const threads = (await listReviewThreads(await context.repository(), pull.number)).filter(
        ({ id }) => id === first,
      );
      const above = threads.map((thread) => ({
        ...thread,
        comments: thread.comments.filter(
          ({ id, updatedAt }) =>
            id === comment.id || (id < comment.id && updatedAt <= Date.parse(comment.created_at)),
        ),
      }));
      return formatReview(lead, above);
    },
  });
}

async function queueApproved(
  context: WebhookContext<"pull_request_review">,
  approval: { pull: number; commit: string; by: string },
): Promise<void> {
  const { pull_request: pull, review } = context.webhook;
  const { config } = await fetchConfig(context);
  if (config?.land.auto !== "approved") return;
  const key = await findKeyForPull(context, pull);
  const issueContext = await fetchIssueContext(context, key, key.number === pull.number, config);
  const writtenAt = Date.parse(review.submitted_at);
  await context.dispatch(
    key,
    { type: "approved-for-landing", issueContext, ...approval, writtenAt },
    "landing",
  );
}

/** A dismissal may be heard before the approval, or after a second one, so GitHub's list has the last word. */
async function recordApproval(context: WebhookContext<"pull_request_review">): Promise<void> {
  const { action, pull_request: pull, review } = context.webhook;
  const { id, commit_id: commit, user } = review;
  if (!commit || (action === "submitted" && review.state.toLowerCase() !== "approved")) return;
  const reviews = await listReviews(await context.repository(), pull.number);
  const record = async (type: "approved" | "approval-dismissed", by: string) =>
    context.dispatch(
      await findKeyForPull(context, pull),
      { type, pull: pull.number, commit, by },
      "approval",
    );
  if (action === "submitted") {
    const { login, writer } = await fetchActor(context);
    if (!writer || reviews.find((one) => one.id === id)?.state === "DISMISSED") return;
    await record("approved", login);
    return queueApproved(context, { pull: pull.number, commit, by: login });
  }
  const stillApproves = reviews.some(
    (one) =>
      one.id !== id &&
      one.user?.login === user?.login &&
      one.commit_id === commit &&
      one.state === "APPROVED",
  );
  if (user && !stillApproves) await record("approval-dismissed", user.login);
}

export async function onReview(context: WebhookContext<"pull_request_review">): Promise<void> {
  const { action, sender, pull_request: pull, review } = context.webhook;
  if (action === "submitted" && sender.type === "Bot") {
    await notePullNews(context, [pull.number]);
    return onBotReview(context);
  }
  await recordApproval(context);
  await notePullNews(context, [pull.number]);
  if (action === "dismissed") return;
  return handleComment(context, {
    item: pull,
    onPull: true,
    body: review.body ?? "",
    writtenAt: review.submitted_at,
    commit: review.commit_id,
    replyTo: { number: pull.number },
    reactTo: { kind: "review", node: review.node_id },
    requestsChanges: review.state.toLowerCase() === "changes_requested",
    async supportingText(lead) {
      const threads = (await listReviewThreads(await context.repository(), pull.number))
        .map((thread) => ({
          ...thread,
          comments: thread.comments.filter((comment) => comment.review === review.id),
        }))
        .filter(({ comments }) => comments.length > 0);
      return formatReview(lead, threads);
    },
  });
}

async function handleComment(context: WebhookContext, comment: Comment): Promise<void> {
  const { item, onPull, replyTo, reactTo } = comment;
  const key = onPull ? await findKeyForPull(context, item) : getInboxKey(context.webhook);
  const isPull = onPull && key.number === item.number;
  // With mistakes in the file, `/stop` must still work. A run that starts then reports them.
  const [actor, { config }] = await Promise.all([fetchActor(context), fetchConfig(context)]);
  const bare = (config ?? (await context.engine.store.read(key))?.config)?.["bare-commands"] ?? true;
  const body = actor.writer ? comment.body : comment.body.slice(0, MAX_NON_WRITER_COMMENT_LENGTH);
  const found = findCommand(body, COMMAND_NAMES, { bare });
  const isReview =
    comment.requestsChanges && actor.writer && !isPull && (!found || getCommand(found.name)?.changesNoCode);
  if (!found && !isReview) return;

  if (context.webhook.missed?.edited) {
    if (!actor.writer) return;
    const issueContext = await fetchIssueContext(context, key, isPull, config);
    return context.dispatch(key, { type: "command-edited", issueContext, by: actor.login, replyTo });
  }
  if (found && actor.writer && getCommand(found.name)?.approves) await waitForPendingNotices(context, key);
  const issueContext = await fetchIssueContext(context, key, isPull, config);
  let task = toTask(item);
  const setsTask = found && actor.writer && key.number === item.number;
  if (setsTask && (await wasEditedAfterEvent(context, item.number, onPull))) {
    const known = (await context.engine.store.read(key))?.threads.findLast(({ init }) => !init)?.task;
    if (!known) return context.dispatch(key, { type: "reworded", issueContext, by: actor.login });
    task = known;
  }
  if (found) {
    const { text = "", above = "" } = found.kind === "command" ? found : {};
    const details = actor.writer && {
      text: visibleText(text).trim(),
      task,
      supportingText: ((await comment.supportingText?.(above)) ?? formatReview(above, [])) || undefined,
      pull: isPull ? await fetchCommentedPull(context, comment) : undefined,
    };
    const empty = { text: "", task: { title: "", body: "" } };
    const command = { name: found.name, replyTo, reactTo, writtenAt: Date.parse(comment.writtenAt) };
    await dispatchCommand(context, { issueContext, actor, ...command, ...(details || empty) });
  }
  if (isReview) {
    const supportingText = (await comment.supportingText?.(comment.body)) ?? "";
    const review = { issueContext, pull: item.number, by: actor.login, supportingText };
    await context.dispatch(key, { type: "changes-requested", ...review }, "review");
  }
}

/** A reply can arrive before Coppice has recorded posting its question. It must wait for that record. */
async function waitForPendingNotices({ engine }: WebhookContext, key: IssueKey): Promise<void> {
  for (const { notice: id } of getUnpostedNotices(await engine.store.read(key))) {
    const pending = await engine.readPending(key, { type: "notice", id, replyTo: key, body: "", at: 0 });
    if (pending?.type !== "notice") continue;
    // A writer waits for it, so it must not wait for the quota.
    if (!pending.isUrgent) await engine.addEffect(key, { effect: { ...pending, isUrgent: true } });
    throw new RetryLaterError(250);
  }
}

/** A command on an outsider's PR approves the commit that the writer saw, and no later one. */
async function fetchCommentedPull({ repository }: WebhookContext, { item, writtenAt, commit }: Comment) {
  const { head, base, branch, pushedAt } = await fetchPull(await repository(), item.number);
  const movedSince =
    pushedAt !== undefined && (pushedAt > Date.parse(writtenAt) || (commit ?? head) !== head);
  return { commit: head, base, branch, movedSince };
}
