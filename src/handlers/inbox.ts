import type { Engine } from "../engine/engine.ts";
import type { Delivery } from "../engine/inbox.ts";
import type { Claim } from "../engine/queue/claim.ts";
import type { Repository } from "../github/repository.ts";
import { APP } from "../threads/model/effects.ts";
import { onCheckRun, onCheckSuite, onCiResult, onCiStarted } from "./webhooks/checks.ts";
import { onComment } from "./webhooks/comments.ts";
import type { HandlerDeps, WebhookContext } from "./webhooks/context.ts";
import { onIssue, onPull } from "./webhooks/issues.ts";
import { onMergeGroup, wakeGroup } from "./webhooks/merge-groups.ts";
import { onPush } from "./webhooks/pushes.ts";
import { onReview, onReviewComment } from "./webhooks/reviews.ts";
import { getLastEvent, getEventId, getInboxKey, parseWebhook } from "./webhooks/schemas.ts";
import { isPermanent, RetryLaterError } from "../github/errors.ts";
import { isTransient } from "../github/client/retry.ts";

const ACCESS_WEBHOOKS = ["installation", "installation_repositories", "repository"];

/** An acknowledged webhook must survive an outage of GitHub, or a temporary loss of access to its repository. */
const OUTAGE = { maxAgeMs: 3 * 24 * 3600_000, afterTries: 7, retryMs: 60_000 };

/** Once this resolves, the webhook is on disk and may be acknowledged. */
export async function storeWebhook(
  engine: Engine,
  { id, name, payload, at }: Omit<Delivery, "at"> & { at?: number },
  source: "webhook" | "failed-delivery" | "reconcile" | "poll" | "state" = "webhook",
): Promise<void> {
  // These can list thousands of repositories, or be missed, so GitHub is asked instead.
  if (ACCESS_WEBHOOKS.includes(name))
    return engine.addEffect(APP, { effect: { type: "sync-installations" } });
  const webhook = parseWebhook(name, payload);
  if (!webhook) return;
  const delivery = { id: getEventId(webhook) ?? id, name, payload: webhook, at };
  if (!(await engine.inbox.add(getInboxKey(webhook), delivery, getLastEvent(webhook)))) return;
  engine.counters.count("webhooks", source);
  if (source === "reconcile" && at) await engine.intake.noteMissed(at);
}

/** Handles an issue's oldest stored webhook. The next one gets its own effect, and so its own count of tries. */
export async function handleDelivery(deps: HandlerDeps, claim: Claim): Promise<void> {
  const { engine } = deps;
  const delivery = await engine.inbox.first(claim.key);
  if (!delivery) return;
  const age = (await engine.now()) - delivery.at;
  if (age < OUTAGE.maxAgeMs && (await engine.knownRepositories.get(claim.key.repo))?.lost)
    throw new RetryLaterError(OUTAGE.retryMs);
  await handle(deps, claim, delivery).catch((error: unknown) => {
    throw isTransient(error) && claim.tries >= OUTAGE.afterTries && age < OUTAGE.maxAgeMs
      ? new RetryLaterError(OUTAGE.retryMs)
      : error;
  });
  await engine.inbox.remove(claim.key, delivery);
  if (await engine.inbox.first(claim.key)) await engine.addEffect(claim.key, { effect: claim.effect });
}

/** Drops the oldest webhook, so that the others can be handled. A redelivery, or reconciling, may bring it again. */
export async function skipDelivery({ engine }: HandlerDeps, { key, effect }: Claim): Promise<void> {
  const delivery = await engine.inbox.first(key);
  if (delivery) {
    const webhook = parseWebhook(delivery.name, delivery.payload);
    const seen = webhook && getLastEvent(webhook);
    await engine.inbox.forget(key, delivery, seen);
    // The search may have passed the event by now. It goes back only once, since the event may always fail.
    const mark = `skipped:${encodeURIComponent(delivery.id)}`;
    if (webhook && (seen ?? getEventId(webhook)) && !(await engine.cursors.getMark(mark))) {
      await engine.cursors.rewind(key.repo, delivery.at);
      await engine.cursors.setMark(mark, delivery.at);
    }
  }
  await engine.addEffect(key, { effect });
}

async function handle({ github, ...deps }: HandlerDeps, claim: Claim, { id, name, payload, at }: Delivery) {
  const { engine } = deps;
  const webhook = parseWebhook(name, payload);
  if (!webhook) return;
  const installation = webhook.installation.id;
  const { id: repo, full_name: fullName } = webhook.repository;
  let repository: Promise<Repository> | undefined;
  const open = (own: number) => github.repository({ installation: own, repo, fullName, signal: claim.lost });
  async function inOtherInstallation(error: unknown): Promise<Repository> {
    const listed = isPermanent(error) ? await engine.knownRepositories.get(repo) : undefined;
    if (!listed || listed.installation === installation) throw error;
    return open(listed.installation);
  }
  const dispatchAs: WebhookContext["dispatchAs"] =
    (act) =>
    async (key, input, step = "") => {
      const receipt = encodeURIComponent(`${act} ${step}`);
      await engine.store.dispatch(key, input, { receipt, lease: claim.lease });
    };
  const context: Omit<WebhookContext, "webhook"> = {
    ...deps,
    at,
    repository: () => (repository ??= open(installation).catch(inOtherInstallation)),
    dispatch: dispatchAs(id),
    dispatchAs,
    appLogin: async () => (await github.app()).login,
  };
  switch (webhook.name) {
    case "issues":
      return onIssue({ ...context, webhook });
    case "pull_request":
      return onPull({ ...context, webhook });
    case "issue_comment":
      return onComment({ ...context, webhook });
    case "pull_request_review":
      return onReview({ ...context, webhook });
    case "pull_request_review_comment":
      return onReviewComment({ ...context, webhook });
    case "check_run":
      if (webhook.action === "created")
        return onCiStarted({ ...context, webhook }, webhook.check_run.head_sha, webhook.check_run.app);
      await wakeGroup({ ...context, webhook }, webhook.check_run.head_sha);
      return onCheckRun({ ...context, webhook });
    case "check_suite":
      await wakeGroup({ ...context, webhook }, webhook.check_suite.head_sha);
      return onCheckSuite({ ...context, webhook });
    case "push":
      return onPush({ ...context, webhook });
    case "merge_group":
      return onMergeGroup({ ...context, webhook });
    case "status":
      if (webhook.state === "pending") return onCiStarted({ ...context, webhook }, webhook.sha);
      await wakeGroup({ ...context, webhook }, webhook.sha);
      return onCiResult({ ...context, webhook }, webhook.sha);
  }
}
