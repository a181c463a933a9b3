import type { Engine } from "../../engine/engine.ts";
import {
  type ChangedIssue,
  fetchChangedIssues,
  fetchCommentsSince,
  fetchEventsSince,
} from "../../github/issues/activity.ts";
import { fetchPull, type PullRequest } from "../../github/pulls/pulls.ts";
import { listReviews } from "../../github/pulls/reviews.ts";
import type { Repository } from "../../github/repository.ts";

/** One look at a repository, for the time from `since` to `now`. */
export interface Look {
  engine: Engine;
  repository: Repository;
  since: number;
  now: number;
  /** Which poll this is. Absent where webhooks bring the news. */
  pollCount?: number;
}

/** A webhook that was never received, without its repository and installation. */
export interface MissedWebhook {
  id: string;
  name: string;
  at: number;
  payload: object;
}

export type Activity = Awaited<ReturnType<typeof fetchActivity>>;

/** What has happened on issues and PRs. Where nothing has, this takes one request. */
export async function fetchActivity({ repository, since }: Look) {
  const changed = await fetchChangedIssues(repository, since);
  const isQuiet = changed.length === 0;
  const events = isQuiet ? [] : await fetchEventsSince(repository, since);
  const comments = isQuiet ? { plain: [], inline: [] } : await fetchCommentsSince(repository, since);
  const openPulls = new Map<number, PullRequest>();
  const reviews = new Map<number, Awaited<ReturnType<typeof listReviews>>>();
  for (const { number, state } of changed.filter((item) => item.pull_request)) {
    reviews.set(number, await listReviews(repository, number));
    if (state === "open") openPulls.set(number, await fetchPull(repository, number));
  }
  return { items: new Map(changed.map((item) => [item.number, item])), events, comments, openPulls, reviews };
}

/** The webhook's name, and the part of it that says what it is about. */
export function toWebhookSubject(item: ChangedIssue, head?: string) {
  if (!item.pull_request) return { name: "issues", subject: { issue: item } };
  const pull = { ...item, merged: Boolean(item.pull_request.merged_at), head: head && { sha: head } };
  return { name: "pull_request", subject: { pull_request: pull } };
}
