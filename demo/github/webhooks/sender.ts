import { createHmac, randomUUID } from "node:crypto";
import { request as http } from "node:http";
import { request as https } from "node:https";
import { createAttempts, parseSubject, type Attempt } from "./attempts.ts";

export interface Delivery {
  /** The `X-GitHub-Delivery` header, which a redelivery keeps. */
  id: string;
  event: string;
  payload: unknown;
  /** The receiver's HTTP status, or 0 if it gave none. Null while waiting, and forever if it is never sent. */
  status: number | null;
}

/** Decides whether, when and how often a webhook goes out. One that times out never reaches the receiver. */
export type WebhookInterceptor = (send: (forced?: "timed out") => void) => Promise<void>;

export type WebhookSender = ReturnType<typeof createWebhooks>["sender"];

const TIMEOUT_MS = 10_000;

function post(url: string, headers: Attempt["headers"], body: string, signal: AbortSignal) {
  return new Promise<Attempt["outcome"]>((resolve) => {
    // A connection of its own, since the receiver may close an idle one just as it is used.
    const options = { method: "POST", headers, agent: false, signal };
    const sending = (url.startsWith("https:") ? https : http)(url, options);
    let outcome: Attempt["outcome"] | undefined;
    const timer = setTimeout(() => {
      outcome ??= "timed out";
      sending.destroy();
    }, TIMEOUT_MS);
    sending.on("response", (reply) => (outcome = reply.resume().statusCode));
    sending.on("error", ({ code = "" }: NodeJS.ErrnoException) => {
      if (/EPROTO|SSL|TLS|CERT|SIGNATURE/.test(code)) outcome ??= "TLS handshake failed";
    });
    sending.on("close", () => {
      clearTimeout(timer);
      resolve(outcome ?? "failed to connect to host");
    });
    sending.end(body);
  }).catch(() => undefined);
}

/** Delivers one webhook at a time, once. As on GitHub, a failed delivery is never tried again. */
export function createWebhooks(secret: string, firstUrl: string | undefined) {
  const deliveries: Delivery[] = [];
  const attempts = createAttempts();
  const stopping = new AbortController();
  const intercepted = new Set<Promise<void>>();
  let interceptor: WebhookInterceptor | undefined;
  let url = firstUrl;
  /** Until the first address is given, the webhook is active and its deliveries fail. */
  let isActive = true;
  let held: (() => void)[] | undefined;
  let queue = Promise.resolve();

  /** With no address, the App has no webhook. */
  function setWebhookUrl(this: void, next: string | undefined) {
    url = next;
    isActive = next !== undefined;
  }

  async function attempt(delivery: Delivery, redelivery: boolean, forced?: "timed out") {
    const { id: guid, event, payload } = delivery;
    const body = JSON.stringify(payload);
    const headers = {
      "Content-Type": "application/json",
      "User-Agent": "GitHub-Hookshot/local",
      "X-GitHub-Delivery": guid,
      "X-GitHub-Event": event,
      "X-Hub-Signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    };
    const sent = { guid, event, redelivery, url, headers, body, startedAt: Date.now() };
    const { signal } = stopping;
    const result = forced ?? (url && !signal.aborted ? await post(url, headers, body, signal) : undefined);
    const outcome = result ?? "failed to connect to host";
    attempts.add({ ...sent, ...parseSubject(payload), outcome, endedAt: Date.now() });
    delivery.status = typeof outcome === "number" ? outcome : 0;
  }

  function dispatch(delivery: Delivery, redelivery: boolean) {
    const send = (forced?: "timed out") =>
      void (queue = queue.then(() => attempt(delivery, redelivery, forced)));
    if (!interceptor) return send();
    const pending = interceptor(send).then(() => void intercepted.delete(pending));
    intercepted.add(pending);
  }

  function deliver({ id, event, payload }: Omit<Delivery, "status">, redelivery: boolean) {
    const delivery = { id, event, payload, status: null };
    deliveries.push(delivery);
    if (!isActive) return;
    if (held) held.push(() => dispatch(delivery, redelivery));
    else dispatch(delivery, redelivery);
  }

  /** Held deliveries do not count as pending. */
  async function idle() {
    let awaited;
    while (awaited !== queue || intercepted.size > 0) await Promise.all([(awaited = queue), ...intercepted]);
  }

  return {
    /** What the rest of the local GitHub uses. */
    sender: {
      get url() {
        return url;
      },
      get isActive() {
        return isActive;
      },
      setWebhookUrl,
      secret,
      attempts: attempts.newestFirst,
      send(event: string, payload: object) {
        // The copy is what goes over the wire, and later changes cannot reach it.
        deliver({ id: randomUUID(), event, payload: JSON.parse(JSON.stringify(payload)) }, false);
      },
      sendAgain({ guid, event, body }: Attempt) {
        deliver({ id: guid, event, payload: JSON.parse(body) }, true);
      },
      /** Returns the function that removes it. */
      useInterceptor(next: WebhookInterceptor) {
        if (interceptor) throw new Error("Faults are injected already. Stop those first.");
        interceptor = next;
        return () => {
          if (interceptor === next) interceptor = undefined;
        };
      },
    },
    deliveries,
    idle,
    async redeliver(this: void, delivery: Omit<Delivery, "status">) {
      deliver(delivery, true);
      await idle();
    },
    setWebhookUrl,
    holdWebhooks(this: void) {
      if (held) throw new Error("Webhooks are held already. Release them first.");
      const batch: (() => void)[] = (held = []);
      return ({ order, drop }: { order?: "reversed"; drop?: true } = {}) => {
        if (held !== batch) return;
        held = undefined;
        if (!drop) for (const release of order === "reversed" ? batch.toReversed() : batch) release();
      };
    },
    async stop(this: void) {
      stopping.abort();
      await idle();
    },
  };
}
