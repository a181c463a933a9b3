import type { Engine } from "../../engine/engine.ts";
import type { ChangedIssue, fetchCommentsSince, fetchEventsSince } from "../../github/issues/activity.ts";
import type { Repository } from "../../github/repository.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { listReviews } from "../../github/pulls/reviews.ts";
import type { Issue } from "../../threads/model/documents.ts";
import { byPull } from "../../threads/model/indexes.ts";
import { getThreadByPull } from "../../threads/model/state.ts";
import { lastEventKey } from "../webhooks/schemas.ts";

/** An event's time in its webhook and in the list of events can differ by this much. */
const SAME_EVENT_TOLERANCE_MS = 1000;

/** A webhook that was never received, without its repository and installation. */
interface MissedWebhook {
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

/** In the order in which to handle them. `recent` holds the items that changed since the last pass. */
export async function findMissedWebhooks(activity: Activity, recent: ChangedIssue[], now: number) {
  const missed = [...(await findMissedEvents(activity)), ...findMissedComments(activity)];
  for (const item of recent) missed.push(...(await findMissedReviews(activity, item)));
  missed.sort((one, other) => one.at - other.at);
  for (const item of activity.items.values())
    missed.push(...(await findMissedStateChange(activity, item, recent.includes(item), now)));
  return missed;
}

const toWebhookSubject = (item: ChangedIssue) =>
  item.pull_request
    ? { name: "pull_request", subject: { pull_request: item } }
    : { name: "issues", subject: { issue: item } };

function buildMissedField(events: Activity["events"], number: number, at: number) {
  const renames = events.filter(({ event, issue }) => event === "renamed" && issue?.number === number);
  return { at, renamed: renames.some(({ created_at }) => Date.parse(created_at) >= at) };
}

/** Labels and reopenings. Their effect depends on who did them, so they need the events, and not just the state. */
async function findMissedEvents({ engine, repository, events, items }: Activity) {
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
    const payload = { action, sender, label, ...subject, missed: buildMissedField(events, item.number, at) };
    missed.push({ id: `event-${id}`, name, at, payload });
  }
  return missed;
}

/** Edited comments are skipped: an edit is not a command, and the original text is unknown. */
function findMissedComments({ items, since, events, comments }: Activity): MissedWebhook[] {
  const all = [
    ...comments.plain.map((one) => ({ ...one, name: "issue_comment", key: "issue" })),
    ...comments.inline.map((one) => ({ ...one, name: "pull_request_review_comment", key: "pull_request" })),
  ];
  return all.flatMap(({ number, comment, name, key }) => {
    const at = Date.parse(comment.created_at);
    if (!items.has(number) || at < since || comment.updated_at !== comment.created_at) return [];
    const missed = buildMissedField(events, number, at);
    const payload = { action: "created", sender: comment.user, comment, [key]: items.get(number), missed };
    return { id: "", name, at, payload };
  });
}

async function findMissedReviews({ repository, since, events }: Activity, item: ChangedIssue) {
  if (!item.pull_request || item.state !== "open") return [];
  return (await listReviews(repository, item.number)).flatMap((review) => {
    const at = Date.parse(review.submitted_at ?? "");
    const missed = buildMissedField(events, item.number, at);
    const payload = { action: "submitted", sender: review.user, review, pull_request: item, missed };
    return at >= since ? { id: "", name: "pull_request_review", at, payload } : [];
  });
}

/** It does not matter who closed, merged, pushed or removed a label, so comparing the state is enough. */
async function findMissedStateChange(
  { engine, repository }: Activity,
  item: ChangedIssue,
  isRecent: boolean,
  now: number,
): Promise<MissedWebhook[]> {
  const owner = item.pull_request ? await engine.store.find(byPull(repository.id, item.number)) : undefined;
  const issue = await engine.store.read({ repo: repository.id, number: owner ?? item.number });
  if (!issue?.threads.length) return [];
  const differs =
    owner === undefined ? issueDiffers(issue, item) : await pullDiffers(repository, issue, item, isRecent);
  if (!differs) return [];
  const { name, subject } = toWebhookSubject(item);
  const action = item.state === "closed" ? "closed" : item.pull_request ? "synchronize" : "unlabeled";
  const sender = { login: repository.app.login, type: "Bot" };
  const id = `drift-${repository.id}-${item.number}-${now}`;
  return [{ id, name, at: now, payload: { action, sender, ...subject } }];
}

function issueDiffers({ observed }: Issue, { state, labels }: ChangedIssue): boolean {
  const names = labels.map((label) => (typeof label === "string" ? label : (label.name ?? "")).toLowerCase());
  return observed.open !== (state === "open") || observed.labels.some((label) => !names.includes(label));
}

async function pullDiffers(repository: Repository, issue: Issue, item: ChangedIssue, isRecent: boolean) {
  const known = getThreadByPull(issue, item.number)?.pull;
  const state = item.pull_request?.merged_at ? "merged" : item.state;
  if (!known || known.state === "merged") return false;
  if (known.state !== state) return true;
  if (state !== "open" || !isRecent) return false;
  const { head, base } = await fetchPull(repository, item.number);
  return head !== known.head || base !== (known.base ?? base);
}
