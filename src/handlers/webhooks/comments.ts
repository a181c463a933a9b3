import { COMMAND_NAMES, commandNamed } from "../../commands/shared/list.ts";
import { findCommand } from "../../commands/shared/parse.ts";
import { Paused } from "../../github/errors.ts";
import { readPull } from "../../github/pulls/pulls.ts";
import { reviewThreads } from "../../github/pulls/reviews.ts";
import { unposted } from "../../threads/issue/permissions.ts";
import type { IssueKey, Place } from "../../threads/model/documents.ts";
import type { Reactable } from "../../threads/model/effects.ts";
import type { Commented } from "../../threads/model/inputs.ts";
import { visible } from "../../text/markdown/visible.ts";
import { evidenceOfReview } from "../../threads/wording/prompts/evidence.ts";
import { wakeLandings } from "./batches.ts";
import { actorOf, type Handling, isReworded, keyOfPull, readConfig, subjectOf, taskOf } from "./context.ts";
import { type Item, laneOf, type WebhookOf } from "./schemas.ts";

/** Markdown can be made slow to parse, and a stranger's comment can only be refused. */
const READ_OF_STRANGERS = 2000;

interface Remark {
  item: Item;
  onPull: boolean;
  body: string;
  writtenAt: string;
  /** The commit that the writer was looking at, where GitHub says. */
  commit?: string | null;
  place: Place;
  reactTo: Reactable;
  /** The review or review thread that it is part of, after the given text. */
  evidence?(lead: string): Promise<string>;
  requestsChanges?: boolean;
}

export function onComment(handling: Handling<WebhookOf<"issue_comment">>): Promise<void> {
  const { issue, comment } = handling.webhook;
  return onRemark(handling, {
    item: issue,
    onPull: issue.pull_request !== undefined,
    body: comment.body,
    writtenAt: comment.created_at,
    place: { number: issue.number },
    reactTo: { kind: "comment", id: comment.id },
  });
}

export function onReviewComment(handling: Handling<WebhookOf<"pull_request_review_comment">>): Promise<void> {
  const { pull_request: pull, comment } = handling.webhook;
  const first = comment.in_reply_to_id ?? comment.id;
  return onRemark(handling, {
    item: pull,
    onPull: true,
    body: comment.body,
    writtenAt: comment.created_at,
    commit: comment.in_reply_to_id ? undefined : comment.original_commit_id,
    place: { number: pull.number, reviewComment: first },
    reactTo: { kind: "review-comment", id: comment.id },
    // A writer who answers in a review thread vouches for what stands above the answer, whoever wrote it, but for no later edit.
    async evidence(lead) {
      const threads = (await reviewThreads(await handling.repository(), pull.number)).filter(
        ({ id }) => id === first,
      );
      const above = threads.map((thread) => ({
        ...thread,
        comments: thread.comments.filter(
          ({ id, updatedAt }) =>
            id === comment.id || (id < comment.id && updatedAt <= Date.parse(comment.created_at)),
        ),
      }));
      return evidenceOfReview(lead, above);
    },
  });
}

export async function onReview(handling: Handling<WebhookOf<"pull_request_review">>): Promise<void> {
  const { pull_request: pull, review } = handling.webhook;
  await wakeLandings(handling);
  return onRemark(handling, {
    item: pull,
    onPull: true,
    body: review.body ?? "",
    writtenAt: review.submitted_at,
    commit: review.commit_id,
    place: { number: pull.number },
    reactTo: { kind: "review", node: review.node_id },
    requestsChanges: review.state.toLowerCase() === "changes_requested",
    async evidence(lead) {
      const threads = (await reviewThreads(await handling.repository(), pull.number))
        .map((thread) => ({
          ...thread,
          comments: thread.comments.filter((comment) => comment.review === review.id),
        }))
        .filter(({ comments }) => comments.length > 0);
      return evidenceOfReview(lead, threads);
    },
  });
}

async function onRemark(handling: Handling, remark: Remark): Promise<void> {
  const { item, onPull, place, reactTo } = remark;
  const key = onPull ? await keyOfPull(handling, item) : laneOf(handling.webhook);
  const isPull = onPull && key.number === item.number;
  const [actor, reading] = await Promise.all([actorOf(handling), readConfig(handling)]);
  // With mistakes in the file, `/stop` must still work. A run that starts then reports them.
  const config = "config" in reading ? reading.config : undefined;
  const bare = (config ?? (await handling.engine.store.read(key))?.config)?.["bare-commands"] ?? true;
  const found = findCommand(
    actor.writer ? remark.body : remark.body.slice(0, READ_OF_STRANGERS),
    COMMAND_NAMES,
    { bare },
  );
  const isReview =
    remark.requestsChanges && actor.writer && !isPull && (!found || commandNamed(found.name)?.passive);
  if (!found && !isReview) return;

  if (found && actor.writer && commandNamed(found.name)?.approves) await awaitPosting(handling, key);
  const subject = await subjectOf(handling, key, { isPull, config });
  let task = taskOf(item);
  if (
    found &&
    actor.writer &&
    key.number === item.number &&
    (await isReworded(handling, item.number, onPull))
  ) {
    const known = (await handling.engine.store.read(key))?.threads.at(-1)?.task;
    if (!known) return handling.dispatch(key, { type: "reworded", subject, by: actor.login });
    task = known;
  }
  if (found) {
    const { text = "", above = "" } = found.kind === "command" ? found : {};
    const details = actor.writer && {
      text: visible(text).trim(),
      task,
      evidence: ((await remark.evidence?.(above)) ?? evidenceOfReview(above, [])) || undefined,
      pull: isPull ? await pullOf(handling, remark) : undefined,
    };
    const nothing = { text: "", task: { title: "", body: "" } };
    const offer = await handling.offer();
    await handling.dispatch(key, {
      type: "commented",
      subject,
      actor,
      name: found.name,
      place,
      reactTo,
      offer,
      spending: await handling.engine.ledger.spending(key),
      writtenAt: Date.parse(remark.writtenAt),
      ...(details || nothing),
    });
  }
  if (isReview) {
    const evidence = (await remark.evidence?.(remark.body)) ?? "";
    await handling.dispatch(
      key,
      { type: "changes-requested", subject, pull: item.number, by: actor.login, evidence },
      "review",
    );
  }
}

/** A comment can overtake the news that what it answers was posted. Only with that can it be judged. */
async function awaitPosting({ engine }: Handling, key: IssueKey): Promise<void> {
  for (const { notice: id } of unposted(await engine.store.read(key))) {
    if (await engine.isPending(key, { type: "notice", id, place: key, body: "", at: 0 }))
      throw new Paused(250);
  }
}

/** A command on an outsider's PR approves the commit that the writer saw, and no later one. */
async function pullOf(
  { repository }: Handling,
  { item, writtenAt, commit }: Remark,
): Promise<Commented["pull"]> {
  const { head, base, branch, pushedAt } = await readPull(await repository(), item.number);
  return {
    commit: head,
    base,
    branch,
    movedSince: pushedAt !== undefined && (pushedAt > Date.parse(writtenAt) || (commit ?? head) !== head),
  };
}
