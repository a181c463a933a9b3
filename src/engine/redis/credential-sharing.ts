import { once } from "node:events";
import { z } from "zod";
import { getChannel, createRedis } from "./client.ts";

const ASK_INTERVAL_MS = 1000;
const credentialsSchema = z.object({ id: z.number(), privateKey: z.string(), apiUrl: z.string() });

export type SharedCredentials = z.output<typeof credentialsSchema>;

// A worker gets the App's key from the server by pub/sub, which Redis neither stores nor backs up.

async function listen(url: string, channel: string) {
  const [ear, mouth] = [createRedis(url), createRedis(url)];
  for (const connection of [ear, mouth]) await connection.on("error", () => {}).connect();
  await ear.subscribe(getChannel(ear, channel));
  return {
    ear,
    say: (to: string, text: string) => void mouth.publish(getChannel(mouth, to), text).catch(() => {}),
    close: () => [ear, mouth].forEach((connection) => connection.disconnect()),
  };
}

/** Gives the function that ends the offer. */
export async function offerCredentials(url: string, handed: SharedCredentials): Promise<() => void> {
  const { ear, say, close } = await listen(url, "credentials:wanted");
  ear.on("message", () => say("credentials:given", JSON.stringify(handed)));
  return close;
}

/** Waits for a server to answer. Nothing when the signal aborts first. */
export async function askForCredentials(
  url: string,
  signal: AbortSignal,
): Promise<SharedCredentials | undefined> {
  const { ear, say, close } = await listen(url, "credentials:given");
  const ask = () => say("credentials:wanted", "");
  const timer = setInterval(ask, ASK_INTERVAL_MS);
  const answered = new Promise<string>((resolve) => ear.on("message", (_channel, text) => resolve(text)));
  ask();
  const text = await Promise.race([answered, signal.aborted || once(signal, "abort")]);
  clearInterval(timer);
  close();
  return typeof text === "string" ? credentialsSchema.parse(JSON.parse(text)) : undefined;
}
