import { createNodeMiddleware, Webhooks } from "@octokit/webhooks";
import type { Logger } from "pino";
import type { Engine } from "../engine/engine.ts";
import { storeWebhook } from "../handlers/inbox.ts";
import { WEBHOOK_PATH } from "../web/links.ts";

/** Under the 10 seconds that GitHub waits for an answer. */
const STORE_TIMEOUT_MS = 7000;
/** After its timeout, the middleware acknowledges a webhook even if it is not stored yet. That must never happen. */
const NEVER = 2 ** 31 - 1;

function withTimeout(storing: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new Error("Redis did not store the webhook in time.")),
      STORE_TIMEOUT_MS,
    );
    void storing.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/**
 * Checks each webhook's signature and stores it. Probot's receiver is this same class, but it builds an Octokit for
 * every webhook, which storing does not need.
 */
export function createReceiver(engine: Engine, secret: string, log: Logger) {
  const webhooks = new Webhooks({ secret, log });
  webhooks.onAny((webhook) => {
    // The acknowledgement does not wait for this.
    engine.intake
      .noteArrival(webhook.id)
      .catch((error: unknown) => log.debug({ err: error }, "Could not note a webhook"));
    return withTimeout(storeWebhook(engine, webhook));
  });
  return {
    middleware: createNodeMiddleware(webhooks, { path: WEBHOOK_PATH, timeout: NEVER, log }),
    receive: webhooks.verifyAndReceive,
  };
}
