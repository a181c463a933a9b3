import { getCommand } from "../../commands/shared/list.ts";
import { type FoundCommand, mayHoldCommand } from "../../commands/shared/parse.ts";
import { visibleText } from "../../text/markdown/visible.ts";
import { mayAskForFix, mayNeedHint } from "../../threads/answers/requests.ts";
import { toInlineComments } from "../../threads/answers/rules.ts";
import { byPull } from "../../threads/model/indexes.ts";
import { WHOLE_REVIEW } from "../../threads/wording/answers.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { formatReview } from "../../threads/wording/prompts/supporting-text.ts";
import { recordApproval } from "./approvals.ts";
import { notePullNews } from "./batches.ts";
import { fetchSetting, handleCommand, type Setting } from "./comments.ts";
import { fetchIssueContext, readIndexed, type WebhookContext } from "./context.ts";
import { onBotReview } from "./review-bots.ts";
import {
  fetchParts,
  joinThreads,
  type Part,
  type ReviewContext,
  toInlinePart,
  toReviewPart,
} from "./review-parts.ts";

// A review comes as one webhook for its text and one for each inline comment, in any order. Each that asks for a run
// reads the whole review and makes the same request of it, which is applied once.

/** The commands that give a review to the agent. Where a review has several, the first of this list counts. */
const RUN_COMMANDS = ["retry", "steer", "agent"];

const forWholeReview = (context: ReviewContext, review: number | null | undefined) =>
  review ? { ...context, dispatch: context.dispatchAs(`run-for-review-${review}`) } : context;

export async function onReviewComment(context: WebhookContext<"pull_request_review_comment">): Promise<void> {
  const { pull_request: pull, comment, missed } = context.webhook;
  const { id, body, pull_request_review_id: review, original_commit_id: commit } = comment;
  if (!mayHoldCommand(body, await context.appLogin())) return;
  const setting = await fetchSetting(context, pull, true);
  const found = setting.find(body);
  if (!found) return;
  const createdAt = Date.parse(comment.created_at);
  const heard = toInlinePart(pull.number, comment.in_reply_to_id ?? id, { id, body, createdAt, commit });
  if (!setting.actor.writer || missed?.edited) return handleCommand(context, setting, found, heard);

  const parts = await fetchParts(context, setting, review, heard);
  if (RUN_COMMANDS.includes(found.name)) return requestRun(forWholeReview(context, review), setting, parts);
  return handleCommand(context, setting, found, parts.find((part) => part.id === id) ?? heard);
}

export async function onReview(context: WebhookContext<"pull_request_review">): Promise<void> {
  const { action, sender, pull_request: pull, review } = context.webhook;
  if (action === "submitted" && sender.type === "Bot") {
    await notePullNews(context, [pull.number]);
    return onBotReview(context);
  }
  const state = review.state.toLowerCase();
  if (state !== "commented") {
    await recordApproval(context);
    await notePullNews(context, [pull.number]);
  }
  if (action === "dismissed") return;

  const heard = toReviewPart(pull.number, review);
  const app = await context.appLogin();
  const index = byPull(context.webhook.repository.id, pull.number);
  const mayHint = state === "commented" && mayNeedHint(await readIndexed(context, index), pull.number);
  const requestsChanges = state === "changes_requested";
  if (!mayHint && !requestsChanges && !mayHoldCommand(heard.body, app)) return;
  const setting = await fetchSetting(context, pull, true);
  const { key, actor, isPull, find } = setting;
  const found = find(heard.body);
  if (!actor.writer) return found && handleCommand(context, setting, found, heard);
  if (!found && !mayHint && (!requestsChanges || isPull)) return;

  const parts = await fetchParts(context, setting, review.id, heard);
  if (found && RUN_COMMANDS.includes(found.name))
    await requestRun(forWholeReview(context, review.id), setting, parts);
  else if (found) await handleCommand(context, setting, found, { ...heard, threads: joinThreads(parts) });

  if (requestsChanges && !isPull) await requestChanges(context, setting, found, parts);
  if (mayHint && !parts.some(({ body }) => find(body)) && parts.some(({ body }) => mayAskForFix(body)))
    await context.dispatch(
      key,
      { type: "review-commented", pull: pull.number, by: actor.login, app },
      "hint",
    );
}

function findRunCommand({ find }: Setting, parts: Part[]) {
  const commands = parts.flatMap((part) => {
    const found = part.isEdited ? undefined : find(part.body);
    return found?.kind === "command" ? { part, found } : [];
  });
  return RUN_COMMANDS.flatMap((name) => commands.filter(({ found }) => found.name === name))[0];
}

async function requestRun(context: WebhookContext, setting: Setting, parts: Part[]): Promise<void> {
  const command = findRunCommand(setting, parts);
  if (!command) return;
  const { part, found } = command;
  const { number } = setting.item;
  const threads = joinThreads(parts);
  const comment = { ...part, threads, inlineComments: toInlineComments(number, threads) };
  const summary = parts.find(({ id }) => id === undefined)?.body;
  if (!part.threads || (!summary && threads.length <= 1))
    return handleCommand(context, setting, found, comment);

  // The command is in one inline comment, but the request is the whole review. The comment's words are in its thread.
  const whole =
    found.name === "agent"
      ? { ...found, text: paragraphs(WHOLE_REVIEW, summary), above: undefined }
      : { ...found, above: summary };
  return handleCommand(context, setting, whole, { ...comment, replyTo: { number } });
}

async function requestChanges(
  context: WebhookContext<"pull_request_review">,
  setting: Setting,
  found: FoundCommand | undefined,
  parts: Part[],
): Promise<void> {
  const { key, actor, config, item } = setting;
  const { id, body } = context.webhook.review;
  const hasRun = findRunCommand(setting, parts) !== undefined;
  if (found && !hasRun && !getCommand(found.name)?.changesNoCode) return;
  const issueContext = await fetchIssueContext(context, key, false, config);
  const event = { type: "changes-requested", issueContext, pull: item.number, by: actor.login } as const;
  if (hasRun) return context.dispatch(key, event, "review");
  const threads = joinThreads(parts);
  const review = {
    text: visibleText(body ?? "").trim(),
    supportingText: formatReview("", threads) || undefined,
    inlineComments: toInlineComments(item.number, threads),
  };
  await forWholeReview(context, id).dispatch(key, { ...event, review });
}
