import { z } from "zod";
import { storeWebhook } from "../inbox.ts";
import type { HandlerDeps } from "../webhooks/context.ts";
import { WEBHOOK_NAMES } from "../webhooks/schemas.ts";

const CURSOR = "deliveries";
/** Longer than the overlap of two passes. It only saves a request: the inbox drops duplicates. */
const CACHE_SECONDS = 24 * 3600;

/** Stores the webhooks that GitHub failed to deliver. GitHub never retries them. */
export async function recoverFailedDeliveries({ engine, github }: HandlerDeps): Promise<void> {
  const { since, now } = await engine.cursors.window(CURSOR);
  for (const failed of await github.deliveries.listFailedSince(since)) {
    const { guid: id, event: name, at } = failed;
    const isHandled = WEBHOOK_NAMES.some((known) => known === name);
    if (!isHandled || (await engine.cache.get(`fetched:${id}`, z.boolean()))) continue;
    const payload = await github.deliveries.fetchPayload(failed);
    await storeWebhook(engine, { id, name, payload, at }, "failed-delivery");
    await engine.cache.set(`fetched:${id}`, true, CACHE_SECONDS);
  }
  await engine.cursors.advance(CURSOR, now);
}
