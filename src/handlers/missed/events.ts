// What people did: labels, reopenings, comments and reviews. Each takes effect once, with its sender's rights.

import type { ChangedIssue } from "../../github/issues/activity.ts";
import { SUBMIT_TOLERANCE_MS } from "../webhooks/review-parts.ts";
import { type Activity, type Look, type MissedWebhook, toWebhookSubject } from "./activity.ts";

/** In the order in which to handle them. */
export function findMissedEvents(look: Look, activity: Activity): MissedWebhook[] {
  const missed = [
    ...findLabelsAndReopenings(activity),
    ...findComments(look, activity),
    ...findReviews(activity),
  ];
  return missed.filter(({ at }) => at >= look.since).toSorted((one, other) => one.at - other.at);
}

/** The author's own correction of the title is no change behind their back. */
function buildMissedField({ events }: Activity, item: ChangedIssue, sender: string | undefined, at: number) {
  const renamed = events.some(
    ({ event, issue, actor, created_at }) =>
      event === "renamed" &&
      issue?.number === item.number &&
      Date.parse(created_at) >= at &&
      (actor?.login !== sender || item.user?.login !== sender),
  );
  return { at, renamed };
}

function findLabelsAndReopenings(activity: Activity) {
  const missed: MissedWebhook[] = [];
  for (const { id, event: action, actor: sender, label, issue, created_at } of activity.events) {
    const item = activity.items.get(issue?.number ?? 0);
    if (!item || !sender || (action !== "labeled" && action !== "reopened")) continue;
    const at = Date.parse(created_at);
    // A label on a PR approves the head that its writer saw. A fork that was pushed to since may have another.
    const { head, pushedAt = 0 } = activity.openPulls.get(item.number) ?? {};
    const { name, subject } = toWebhookSubject(item, pushedAt < at ? head : undefined);
    const details = { action, sender, label, missed: buildMissedField(activity, item, sender.login, at) };
    missed.push({ id: `event-${id}`, name, at, payload: { ...details, ...subject } });
  }
  return missed;
}

/**
 * An edit is not a command, and the first text is unknown. A poll stores an edited comment so that its writer is told.
 * Reconciling leaves it, since a failed delivery may still bring the first text.
 */
function findComments({ pollCount }: Look, activity: Activity): MissedWebhook[] {
  const { items, comments, reviews } = activity;
  const plain = comments.plain.map((one) => {
    const at = Date.parse(one.comment.created_at);
    return { ...one, name: "issue_comment", key: "issue", at, editedAfter: at };
  });
  // A comment in a review is written as a draft, and is updated when the review is submitted.
  const inline = comments.inline.map((one) => {
    const review = reviews.get(one.number)?.find(({ id }) => id === one.comment.pull_request_review_id);
    const at = Date.parse(review?.submitted_at ?? "");
    const editedAfter = at + SUBMIT_TOLERANCE_MS;
    return { ...one, name: "pull_request_review_comment", key: "pull_request", at, editedAfter };
  });
  return [...plain, ...inline].flatMap(({ number, comment, name, key, at, editedAfter }) => {
    const item = items.get(number);
    const edited = Date.parse(comment.updated_at) > editedAfter;
    if (!item || (edited && pollCount === undefined)) return [];
    const missed = { ...buildMissedField(activity, item, comment.user?.login, at), edited };
    return {
      id: "",
      name,
      at,
      payload: { action: "created", sender: comment.user, comment, [key]: item, missed },
    };
  });
}

function findReviews(activity: Activity): MissedWebhook[] {
  return [...activity.items.values()].flatMap((item) =>
    (activity.reviews.get(item.number) ?? []).map((review) => {
      const at = Date.parse(review.submitted_at ?? "");
      const missed = buildMissedField(activity, item, review.user?.login, at);
      const payload = { action: "submitted", sender: review.user, review, pull_request: item, missed };
      return { id: "", name: "pull_request_review", at, payload };
    }),
  );
}
