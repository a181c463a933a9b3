import { COMMAND_NAMES, getCommand } from "../../commands/shared/list.ts";
import { findCommand, type FoundCommand, mayHoldCommand } from "../../commands/shared/parse.ts";
import { RetryLaterError } from "../../github/errors.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { ReviewThread } from "../../github/pulls/reviews.ts";
import { getUnpostedNotices } from "../../threads/issue/permissions.ts";
import type { InlineComment, IssueKey, ReplyTarget } from "../../threads/model/documents.ts";
import type { Reactable } from "../../threads/model/effects.ts";
import { visibleText } from "../../text/markdown/visible.ts";
import { formatReview } from "../../threads/wording/prompts/supporting-text.ts";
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
import { type IssueOrPull, getInboxKey } from "./schemas.ts";

/** Markdown can be crafted to parse slowly, and a non-writer's command is refused anyway. */
const MAX_NON_WRITER_COMMENT_LENGTH = 2000;

/** A comment, an inline comment, or the text of a review. */
export interface Comment {
  body: string;
  writtenAt: number;
  /** The commit that the writer was looking at, where GitHub says. */
  commit?: string | null;
  replyTo: ReplyTarget;
  reactTo: Reactable;
  /** The review threads that go to the agent with it, and those of them that the agent is to answer. */
  threads?: ReviewThread[];
  inlineComments?: InlineComment[];
}

/** Where something was written and by whom, which decide what counts as a command. */
export type Setting = Awaited<ReturnType<typeof fetchSetting>>;

export async function fetchSetting(context: WebhookContext, item: IssueOrPull, onPull: boolean) {
  const key = onPull ? await findKeyForPull(context, item) : getInboxKey(context.webhook);
  // With mistakes in the file, `/stop` must still work. A run that starts then reports them.
  const [actor, { config }] = await Promise.all([fetchActor(context), fetchConfig(context)]);
  const bare = (config ?? (await context.engine.store.read(key))?.config)?.["bare-commands"] ?? true;
  const app = await context.appLogin();
  const find = (body: string) =>
    findCommand(actor.writer ? body : body.slice(0, MAX_NON_WRITER_COMMENT_LENGTH), COMMAND_NAMES, {
      bare,
      app,
    });
  return { item, onPull, key, isPull: onPull && key.number === item.number, actor, config, find };
}

export async function onComment(context: WebhookContext<"issue_comment">): Promise<void> {
  const { issue, comment } = context.webhook;
  if (!mayHoldCommand(comment.body, await context.appLogin())) return;
  const setting = await fetchSetting(context, issue, issue.pull_request !== undefined);
  const found = setting.find(comment.body);
  if (!found) return;
  await handleCommand(context, setting, found, {
    body: comment.body,
    writtenAt: Date.parse(comment.created_at),
    replyTo: { number: issue.number },
    reactTo: { kind: "comment", id: comment.id },
  });
}

export async function handleCommand(
  context: WebhookContext,
  { item, onPull, key, isPull, actor, config }: Setting,
  found: FoundCommand,
  comment: Comment,
): Promise<void> {
  const { replyTo, reactTo, writtenAt, threads = [], inlineComments } = comment;
  if (context.webhook.missed?.edited) {
    if (!actor.writer) return;
    const issueContext = await fetchIssueContext(context, key, isPull, config);
    return context.dispatch(key, { type: "command-edited", issueContext, by: actor.login, replyTo });
  }
  if (actor.writer && getCommand(found.name)?.approves) await waitForPendingNotices(context, key);
  const issueContext = await fetchIssueContext(context, key, isPull, config);
  let task = toTask(item);
  const setsTask = actor.writer && key.number === item.number;
  if (setsTask && (await wasEditedAfterEvent(context, item.number, onPull))) {
    const known = (await context.engine.store.read(key))?.threads.findLast(({ init }) => !init)?.task;
    if (!known) return context.dispatch(key, { type: "reworded", issueContext, by: actor.login });
    task = known;
  }
  const { text = "", above = "" } = found.kind === "command" ? found : {};
  const details = actor.writer && {
    text: visibleText(text).trim(),
    task,
    supportingText: formatReview(above, threads) || undefined,
    inlineComments,
    pull: isPull ? await fetchCommentedPull(context, item.number, comment) : undefined,
  };
  const empty = { text: "", task: { title: "", body: "" } };
  const command = { name: found.name, replyTo, reactTo, writtenAt };
  await dispatchCommand(context, { issueContext, actor, ...command, ...(details || empty) });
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
async function fetchCommentedPull(
  { repository }: WebhookContext,
  number: number,
  { writtenAt, commit }: Comment,
) {
  const { head, base, branch, pushedAt } = await fetchPull(await repository(), number);
  const movedSince = pushedAt !== undefined && (pushedAt > writtenAt || (commit ?? head) !== head);
  return { commit: head, base, branch, movedSince };
}
