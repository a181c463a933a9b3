import { z } from "zod";
import type { Engine } from "../../engine/engine.ts";
import { type Changed, type commentsSince, eventsSince } from "../../github/activity.ts";
import type { Repository } from "../../github/client.ts";
import { listReviews } from "../../github/reviews.ts";
import { heardMemo } from "../webhooks.ts";

/** A webhook's time for an act, and the list's, can lie this far apart. */
const SAME_ACT = 1000;

/** A webhook that was never received, without its repository and installation. */
export interface Missed {
  id: string;
  name: string;
  at: number;
  payload: object;
}

export interface Period {
  engine: Engine;
  repository: Repository;
  since: number;
  /** All that has changed, by number. */
  items: Map<number, Changed>;
}

export const about = (item: Changed) =>
  item.pull_request
    ? { name: "pull_request", subject: { pull_request: item } }
    : { name: "issues", subject: { issue: item } };

/** Labels and reopenings, which count only by who did them. */
export async function actsIn({ engine, repository, since, items }: Period): Promise<Missed[]> {
  const events = await eventsSince(repository, since);
  const missed: Missed[] = [];
  for (const { id, event: action, actor: sender, label, issue, created_at } of events) {
    const item = items.get(issue?.number ?? 0);
    if (!item || !sender || (action !== "labeled" && action !== "reopened")) continue;
    const at = Date.parse(created_at);
    const heard = await engine.memos.get(
      heardMemo({ repo: repository.id, number: item.number }, label?.name),
      z.number(),
    );
    // A label on a PR approves the head that its writer saw, which only the webhook names.
    if (at <= (heard ?? 0) + SAME_ACT || (item.pull_request && action === "labeled")) continue;
    const renamed = events.some(
      (other) =>
        other.event === "renamed" &&
        other.issue?.number === item.number &&
        Date.parse(other.created_at) >= at,
    );
    const { name, subject } = about(item);
    missed.push({
      id: `event-${id}`,
      name,
      at,
      payload: { action, sender, label, ...subject, missed: { at, renamed } },
    });
  }
  return missed;
}

/** An edit is no command, and what a comment said before it cannot be known. */
export function remarksIn(
  { items, since }: Period,
  { plain, inline }: Awaited<ReturnType<typeof commentsSince>>,
): Missed[] {
  const all = [
    ...plain.map((one) => ({ ...one, name: "issue_comment", key: "issue" })),
    ...inline.map((one) => ({ ...one, name: "pull_request_review_comment", key: "pull_request" })),
  ];
  return all.flatMap(({ number, comment, name, key }) => {
    const at = Date.parse(comment.created_at);
    if (!items.has(number) || at < since || comment.updated_at !== comment.created_at) return [];
    const payload = {
      action: "created",
      sender: comment.user,
      comment,
      [key]: items.get(number),
      missed: { at },
    };
    return { id: "", name, at, payload };
  });
}

export async function reviewsOf({ repository, since }: Period, item: Changed): Promise<Missed[]> {
  if (!item.pull_request || item.state !== "open") return [];
  return (await listReviews(repository, item.number)).flatMap((review) => {
    const at = Date.parse(review.submitted_at ?? "");
    const payload = { action: "submitted", sender: review.user, review, pull_request: item, missed: { at } };
    return at >= since ? { id: "", name: "pull_request_review", at, payload } : [];
  });
}
