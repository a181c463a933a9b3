import { once } from "node:events";
import { z } from "zod";
import { getChannel, createRedis } from "./client.ts";

const ASK_INTERVAL_MS = 1000;
const credentialsSchema = z.object({ id: z.number(), privateKey: z.string(), apiUrl: z.string() });

type SharedCredentials = z.output<typeof credentialsSchema>;

// A worker gets the App's key from the server by pub/sub, which Redis neither stores nor backs up.

async function listen(url: string, channel: string) {
  const [subscriber, publisher] = [createRedis(url), createRedis(url)];
  for (const connection of [subscriber, publisher]) await connection.on("error", () => {}).connect();
  await subscriber.subscribe(getChannel(subscriber, channel));
  return {
    subscriber,
    publish: (to: string, text: string) =>
      void publisher.publish(getChannel(publisher, to), text).catch(() => {}),
    close: () => [subscriber, publisher].forEach((connection) => connection.disconnect()),
  };
}

/** Returns a function that ends the offer. */
export async function offerCredentials(url: string, credentials: SharedCredentials): Promise<() => void> {
  const { subscriber, publish, close } = await listen(url, "credentials:wanted");
  subscriber.on("message", () => publish("credentials:given", JSON.stringify(credentials)));
  return close;
}

/** Waits for a server to answer. Undefined if the signal aborts first. */
export async function askForCredentials(url: string, signal: AbortSignal) {
  const { subscriber, publish, close } = await listen(url, "credentials:given");
  const ask = () => publish("credentials:wanted", "");
  const timer = setInterval(ask, ASK_INTERVAL_MS);
  const answered = new Promise<string>((resolve) =>
    subscriber.on("message", (_channel, text) => resolve(text)),
  );
  ask();
  const text = await Promise.race([answered, signal.aborted || once(signal, "abort")]);
  clearInterval(timer);
  close();
  return typeof text === "string" ? credentialsSchema.parse(JSON.parse(text)) : undefined;
}
