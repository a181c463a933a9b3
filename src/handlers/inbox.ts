import type { Engine } from "../engine/engine.ts";
import type { Delivery } from "../engine/inbox.ts";
import type { Task } from "../engine/queue/run-effect.ts";
import type { GitHub } from "../github/client/client.ts";
import type { Repository } from "../github/repository.ts";
import { APP } from "../threads/model/effects.ts";
import type { HarnessNames } from "../threads/model/inputs.ts";
import { onCheckRun, onCheckSuite, onStatus } from "./webhooks/checks.ts";
import { onComment, onReview, onReviewComment } from "./webhooks/comments.ts";
import type { WebhookContext } from "./webhooks/context.ts";
import { onIssue, onPull } from "./webhooks/issues.ts";
import { onPush } from "./webhooks/pushes.ts";
import { onBotReview } from "./webhooks/review-bots.ts";
import { getLastEvent, getEventId, getInboxKey, parseWebhook } from "./webhooks/schemas.ts";
import { isPermanent, RetryLaterError } from "../github/errors.ts";
import { isTransient } from "../github/client/retry.ts";

const ACCESS_WEBHOOKS = ["installation", "installation_repositories", "repository"];

/** A webhook was acknowledged, so it outlasts an outage of GitHub, or a repository that is out of reach for a while. */
const OUTAGE = { time: 3 * 24 * 3600_000, afterTries: 7, pause: 60_000 };

export interface HandlerDeps {
  engine: Engine;
  github: GitHub;
  offer(this: void): Promise<HarnessNames>;
}

/** Once this resolves, the webhook is on disk and may be acknowledged. */
export async function storeWebhook(
  engine: Engine,
  { id, name, payload, at }: Omit<Delivery, "at"> & { at?: number },
  source: "webhook" | "failed-delivery" | "reconcile" = "webhook",
): Promise<void> {
  // These can list thousands of repositories, or be missed, so GitHub is asked instead.
  if (ACCESS_WEBHOOKS.includes(name)) return engine.plan(APP, { effect: { type: "sync-installations" } });
  const webhook = parseWebhook(name, payload);
  if (!webhook) return;
  const delivery = { id: getEventId(webhook) ?? id, name, payload: webhook, at };
  if (await engine.inbox.add(getInboxKey(webhook), delivery, getLastEvent(webhook)))
    engine.counters.count("webhooks", source);
}

/** Handles the first stored webhook of a lane. The next one gets an effect, and so a count of tries, of its own. */
export async function handleDelivery(reception: HandlerDeps, task: Task): Promise<void> {
  const { inbox } = reception.engine;
  const delivery = await inbox.first(task.key);
  if (!delivery) return;
  const age = (await reception.engine.now()) - delivery.at;
  if (age < OUTAGE.time && (await reception.engine.directory.get(task.key.repo))?.lost)
    throw new RetryLaterError(OUTAGE.pause);
  await handle(reception, task, delivery).catch((error: unknown) => {
    throw isTransient(error) && task.tries >= OUTAGE.afterTries && age < OUTAGE.time
      ? new RetryLaterError(OUTAGE.pause)
      : error;
  });
  await inbox.remove(task.key, delivery);
  if (await inbox.first(task.key)) await reception.engine.plan(task.key, { effect: task.effect });
}

/** Gives up on the lane's first webhook, so that the others can go on. A redelivery of it is heard again. */
export async function skipDelivery({ engine }: HandlerDeps, { key, effect }: Task): Promise<void> {
  const delivery = await engine.inbox.first(key);
  if (delivery) await engine.inbox.remove(key, delivery, { forget: true });
  await engine.plan(key, { effect });
}

function handle(
  { engine, github, offer }: HandlerDeps,
  task: Task,
  { id, name, payload, at }: Delivery,
): Promise<void> {
  const webhook = parseWebhook(name, payload);
  if (!webhook) return Promise.resolve();
  const {
    installation,
    repository: { id: repo, full_name: fullName },
  } = webhook;
  let repository: Promise<Repository> | undefined;
  const open = (own: number) => github.repository({ installation: own, repo, fullName, signal: task.lost });
  async function inOtherInstallation(error: unknown): Promise<Repository> {
    const listed = isPermanent(error) ? await engine.directory.get(repo) : undefined;
    if (!listed || listed.installation === installation.id) throw error;
    return open(listed.installation);
  }
  const handling: Omit<WebhookContext, "webhook"> = {
    at,
    engine,
    offer,
    repository: () => (repository ??= open(installation.id).catch(inOtherInstallation)),
    async dispatch(key, input, step = "") {
      const receipt = encodeURIComponent(`${id} ${step}`);
      await engine.store.dispatch(key, input, { receipt, lease: task.lease });
    },
  };
  switch (webhook.name) {
    case "issues":
      return onIssue({ ...handling, webhook });
    case "pull_request":
      return onPull({ ...handling, webhook });
    case "issue_comment":
      return onComment({ ...handling, webhook });
    case "pull_request_review":
      return (webhook.sender.type === "Bot" ? onBotReview : onReview)({ ...handling, webhook });
    case "pull_request_review_comment":
      return onReviewComment({ ...handling, webhook });
    case "check_run":
      return onCheckRun({ ...handling, webhook });
    case "check_suite":
      return onCheckSuite({ ...handling, webhook });
    case "push":
      return onPush({ ...handling, webhook });
    case "status":
      return onStatus({ ...handling, webhook });
  }
}
