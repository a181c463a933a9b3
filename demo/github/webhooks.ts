import { createHmac, randomUUID } from "node:crypto";
import { request as http } from "node:http";
import { request as https } from "node:https";

export interface Delivery {
  /** The `X-GitHub-Delivery` header, which a redelivery keeps. */
  id: string;
  event: string;
  payload: unknown;
  /** The receiver's HTTP status; 0 when it gave none; null while waiting, and for good when dropped. */
  status: number | null;
}

const patience = 10_000;

/** Delivers one webhook at a time, once. As on GitHub, a failed delivery is never tried again. */
export function createWebhooks(secret: string, firstUrl: string | undefined) {
  const deliveries: Delivery[] = [];
  const stopping = new AbortController();
  let url = firstUrl;
  let held: Delivery[] | undefined;
  let queue = Promise.resolve();

  async function post({ id, event, payload }: Delivery) {
    if (!url || stopping.signal.aborted) return 0;
    const body = JSON.stringify(payload);
    const headers = {
      "Content-Type": "application/json",
      "User-Agent": "GitHub-Hookshot/local",
      "X-GitHub-Delivery": id,
      "X-GitHub-Event": event,
      "X-Hub-Signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    };
    const target = url;
    return new Promise<number>((resolve) => {
      // A connection of its own, since the receiver may close an idle one just as it is used.
      const options = { method: "POST", headers, agent: false, signal: stopping.signal };
      const sending = (target.startsWith("https:") ? https : http)(target, options);
      const timer = setTimeout(() => sending.destroy(), patience);
      let status = 0;
      sending.on("response", (reply) => (status = reply.resume().statusCode ?? 0));
      sending.on("error", () => {});
      sending.on("close", () => {
        clearTimeout(timer);
        resolve(status);
      });
      sending.end(body);
    }).catch(() => 0);
  }

  function enqueue(delivery: Delivery) {
    if (held) {
      held.push(delivery);
      return;
    }
    queue = queue.then(async () => {
      delivery.status = await post(delivery);
    });
  }

  function deliver({ id, event, payload }: Omit<Delivery, "status">) {
    const delivery = { id, event, payload, status: null };
    deliveries.push(delivery);
    enqueue(delivery);
  }

  /** Held deliveries do not count as pending. */
  async function idle() {
    let awaited;
    while (awaited !== queue) await (awaited = queue);
  }

  return {
    deliveries,
    idle,
    send(this: void, event: string, payload: object) {
      // The copy is what goes over the wire, and later changes cannot reach it.
      deliver({ id: randomUUID(), event, payload: JSON.parse(JSON.stringify(payload)) });
    },
    async redeliver(this: void, delivery: Omit<Delivery, "status">) {
      deliver(delivery);
      await idle();
    },
    setWebhookUrl(this: void, next: string | undefined) {
      url = next;
    },
    holdWebhooks(this: void) {
      if (held) throw new Error("Webhooks are held already. Release them first.");
      const batch: Delivery[] = (held = []);
      return ({ order, drop }: { order?: "reversed"; drop?: true } = {}) => {
        if (held !== batch) return;
        held = undefined;
        if (!drop) (order === "reversed" ? batch.toReversed() : batch).forEach(enqueue);
      };
    },
    async stop(this: void) {
      stopping.abort();
      await idle();
    },
  };
}
