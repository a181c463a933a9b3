import { z } from "zod";
import { findDeliveryFault } from "../../threads/model/intake.ts";
import { storeWebhook } from "../inbox.ts";
import type { HandlerDeps } from "../webhooks/context.ts";
import { WEBHOOK_NAMES } from "../webhooks/schemas.ts";

const CURSOR = "deliveries";
/** Longer than the overlap of two passes. It only saves a request: the inbox drops duplicates. */
const CACHE_SECONDS = 24 * 3600;

/** Stores the webhooks that GitHub failed to deliver, as it never retries them, and notes why they do not arrive. */
export async function recoverFailedDeliveries({ engine, github }: HandlerDeps): Promise<void> {
  const { since, now } = await engine.cursors.window(CURSOR);
  const arrivals = await engine.intake.readArrivals();
  const listed = await github.deliveries.listSince(since);
  const fault = listed ? findDeliveryFault(listed.attempts, arrivals) : ({ cause: "off", count: 0 } as const);
  await engine.intake.saveCheck(arrivals, fault);
  for (const failed of listed?.failed ?? []) {
    const { guid: id, event: name, at } = failed;
    const isHandled = WEBHOOK_NAMES.some((known) => known === name);
    if (!isHandled || (await engine.cache.get(`fetched:${id}`, z.boolean()))) continue;
    const payload = await github.deliveries.fetchPayload(failed);
    await storeWebhook(engine, { id, name, payload, at }, "failed-delivery");
    await engine.cache.set(`fetched:${id}`, true, CACHE_SECONDS);
  }
  await engine.cursors.advance(CURSOR, now);
}
