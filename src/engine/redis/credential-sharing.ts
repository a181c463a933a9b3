import { once } from "node:events";
import { z } from "zod";
import { channelOf, redisAt } from "./client.ts";

const ASK_EVERY = 1000;
const handedSchema = z.object({ id: z.number(), privateKey: z.string(), apiUrl: z.string() });

export type Handed = z.output<typeof handedSchema>;

// A worker gets the App's key from the server by pub/sub, which Redis neither stores nor backs up.

async function listen(url: string, channel: string) {
  const [ear, mouth] = [redisAt(url), redisAt(url)];
  for (const connection of [ear, mouth]) await connection.on("error", () => {}).connect();
  await ear.subscribe(channelOf(ear, channel));
  return {
    ear,
    say: (to: string, text: string) => void mouth.publish(channelOf(mouth, to), text).catch(() => {}),
    close: () => [ear, mouth].forEach((connection) => connection.disconnect()),
  };
}

/** Gives the function that ends the offer. */
export async function offerCredentials(url: string, handed: Handed): Promise<() => void> {
  const { ear, say, close } = await listen(url, "credentials:wanted");
  ear.on("message", () => say("credentials:given", JSON.stringify(handed)));
  return close;
}

/** Waits for a server to answer. Nothing when the signal aborts first. */
export async function askForCredentials(url: string, signal: AbortSignal): Promise<Handed | undefined> {
  const { ear, say, close } = await listen(url, "credentials:given");
  const ask = () => say("credentials:wanted", "");
  const timer = setInterval(ask, ASK_EVERY);
  const answered = new Promise<string>((resolve) => ear.on("message", (_channel, text) => resolve(text)));
  ask();
  const text = await Promise.race([answered, signal.aborted || once(signal, "abort")]);
  clearInterval(timer);
  close();
  return typeof text === "string" ? handedSchema.parse(JSON.parse(text)) : undefined;
}
