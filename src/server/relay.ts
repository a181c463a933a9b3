import { EventSource } from "eventsource";
import type { Logger } from "pino";
import { z } from "zod";

/** After an HTTP error, an EventSource does not reconnect by itself. */
const RECONNECT_DELAY_MS = 5000;

const relayedSchema = z.object({
  "x-github-delivery": z.string(),
  "x-github-event": z.string(),
  "x-hub-signature-256": z.string(),
  body: z.looseObject({}),
});

type Receive = (webhook: { id: string; name: string; signature: string; payload: string }) => Promise<void>;

/**
 * Receives webhooks from a smee channel. Anyone can post there, so `receive` checks each signature. Returns a function
 * that stops it.
 */
export function followRelay(url: string, receive: Receive, log: Logger): () => void {
  let source: EventSource;
  let timer: NodeJS.Timeout | undefined;
  let isDown = false;
  let receiving = Promise.resolve();

  async function handleMessage(text: string): Promise<void> {
    const relayed = relayedSchema.parse(JSON.parse(text));
    const { "x-github-delivery": id, "x-github-event": name, "x-hub-signature-256": signature } = relayed;
    // The signature is of the original text, but the relay has parsed the body. GitHub writes compact JSON, with
    // capitals in the escapes of control characters.
    const payload = JSON.stringify(relayed.body);
    const capitals = payload.replaceAll(/\\(?:u([\da-f]{4})|.)/g, (escape, hex?: string) =>
      hex ? `\\u${hex.toUpperCase()}` : escape,
    );
    await receive({ id, name, signature, payload: capitals }).catch((error: unknown) => {
      if (capitals === payload) throw error;
      return receive({ id, name, signature, payload });
    });
  }

  function open(): void {
    source = new EventSource(url);
    source.addEventListener("open", () => {
      isDown = false;
      log.info("Connected to the webhook relay");
    });
    source.addEventListener("message", ({ data }) => {
      receiving = receiving
        .then(() => handleMessage(String(data)))
        .catch((error: unknown) =>
          log.warn(
            { err: error },
            "The relay sent something that is no signed webhook, or that could not be stored",
          ),
        );
    });
    source.addEventListener("error", ({ code }) => {
      if (!isDown) log.warn({ status: code }, "The webhook relay does not answer. Check WEBHOOK_PROXY_URL.");
      isDown = true;
      if (source.readyState === source.CLOSED) timer = setTimeout(open, RECONNECT_DELAY_MS);
    });
  }

  open();
  return () => {
    clearTimeout(timer);
    source.close();
  };
}
