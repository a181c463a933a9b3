import type { Engine } from "../../engine/engine.ts";
import type { ChangedIssue, fetchCommentsSince, fetchEventsSince } from "../../github/issues/activity.ts";
import type { Repository } from "../../github/repository.ts";
import { listReviews } from "../../github/pulls/reviews.ts";
import { lastEventKey } from "../webhooks/schemas.ts";

/** An event's time in its webhook and in the list of events can differ by this much. */
const SAME_EVENT_TOLERANCE_MS = 1000;

/** A webhook that was never received, without its repository and installation. */
export interface MissedWebhook {
  id: string;
  name: string;
  at: number;
  payload: object;
}

export interface Activity {
  engine: Engine;
  repository: Repository;
  since: number;
  /** The changed issues and PRs, by number. */
  items: Map<number, ChangedIssue>;
  events: Awaited<ReturnType<typeof fetchEventsSince>>;
  comments: Awaited<ReturnType<typeof fetchCommentsSince>>;
}

export const toWebhookSubject = (item: ChangedIssue) =>
  item.pull_request
    ? { name: "pull_request", subject: { pull_request: item } }
    : { name: "issues", subject: { issue: item } };

function buildMissedField(events: Activity["events"], number: number, at: number) {
  const later = events.filter(
    ({ issue, created_at }) => issue?.number === number && Date.parse(created_at) >= at,
  );
  return { at, renamed: later.some(({ event }) => event === "renamed") };
}

/** Labels and reopenings. Their effect depends on who did them, so they need the events, and not just the state. */
export async function findMissedEvents({ engine, repository, events, items }: Activity) {
  const missed: MissedWebhook[] = [];
  for (const { id, event: action, actor: sender, label, issue, created_at } of events) {
    const item = items.get(issue?.number ?? 0);
    if (!item || !sender || (action !== "labeled" && action !== "reopened")) continue;
    const at = Date.parse(created_at);
    const lastReceived = await engine.cursors.getMark(
      lastEventKey({ repo: repository.id, number: item.number }, label?.name),
    );
    // A label on a PR approves the head that its writer saw, which only the webhook names.
    if (at <= (lastReceived ?? 0) + SAME_EVENT_TOLERANCE_MS || (item.pull_request && action === "labeled"))
      continue;
    const { name, subject } = toWebhookSubject(item);
    missed.push({
      id: `event-${id}`,
      name,
      at,
      payload: { action, sender, label, ...subject, missed: buildMissedField(events, item.number, at) },
    });
  }
  return missed;
}

/** Edited comments are skipped: an edit is not a command, and the original text is unknown. */
export function findMissedComments({ items, since, events, comments }: Activity): MissedWebhook[] {
  const all = [
    ...comments.plain.map((one) => ({ ...one, name: "issue_comment", key: "issue" })),
    ...comments.inline.map((one) => ({ ...one, name: "pull_request_review_comment", key: "pull_request" })),
  ];
  return all.flatMap(({ number, comment, name, key }) => {
    const at = Date.parse(comment.created_at);
    if (!items.has(number) || at < since || comment.updated_at !== comment.created_at) return [];
    const payload = {
      action: "created",
      sender: comment.user,
      comment,
      [key]: items.get(number),
      missed: buildMissedField(events, number, at),
    };
    return { id: "", name, at, payload };
  });
}

export async function findMissedReviews({ repository, since, events }: Activity, item: ChangedIssue) {
  if (!item.pull_request || item.state !== "open") return [];
  return (await listReviews(repository, item.number)).flatMap((review) => {
    const at = Date.parse(review.submitted_at ?? "");
    const payload = {
      action: "submitted",
      sender: review.user,
      review,
      pull_request: item,
      missed: buildMissedField(events, item.number, at),
    };
    return at >= since ? { id: "", name: "pull_request_review", at, payload } : [];
  });
}
