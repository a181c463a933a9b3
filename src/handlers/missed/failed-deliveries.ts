import { z } from "zod";
import { type HandlerDeps, storeWebhook } from "../inbox.ts";
import { WEBHOOK_NAMES } from "../webhooks/schemas.ts";

const CURSOR = "deliveries";
/** Longer than two looks overlap. */
const REMEMBERED_SECONDS = 24 * 3600;

/** Stores the webhooks that GitHub tried to send and could not. It never tries again by itself. */
export async function recoverFailedDeliveries({ engine, github }: HandlerDeps): Promise<void> {
  const { since, now } = await engine.cursors.window(CURSOR);
  for (const failed of await github.deliveries.listFailedSince(since)) {
    const { guid: id, event: name, at } = failed;
    const isOfConcern = WEBHOOK_NAMES.some((known) => known === name);
    if (!isOfConcern || (await engine.cache.get(`fetched:${id}`, z.boolean()))) continue;
    await storeWebhook(
      engine,
      { id, name, payload: await github.deliveries.fetchPayload(failed), at },
      "failed-delivery",
    );
    await engine.cache.set(`fetched:${id}`, true, REMEMBERED_SECONDS);
  }
  await engine.cursors.advance(CURSOR, now);
}
