import type { Redis } from "ioredis";
import { z } from "zod";
import { ConfigError } from "../../text/errors.ts";
import { PREFIX } from "../redis/client.ts";
import { isKept } from "./keys.ts";

const keysSchema = z.array(z.instanceof(Buffer));

export interface Changes {
  /** The kept keys that were written since the last call, up to the moment of this one. */
  take(): Promise<Buffer[]>;
  close(): void;
}

/** Has Redis report each key that is written. Undefined if this Redis forbids `CLIENT TRACKING`. */
export async function followChanges(redis: Redis): Promise<Changes | undefined> {
  // In RESP2 the names come as messages of a channel.
  const subscriber = redis.duplicate({ protocol: 2 }).on("error", () => {});
  const changed = new Map<string, Buffer>();
  let wasEmptied = false;
  subscriber.on("messageBuffer", (_channel: Buffer, message: unknown) => {
    const keys = keysSchema.safeParse(message).data;
    if (!keys) wasEmptied = true;
    for (const key of keys?.filter(isKept) ?? []) changed.set(key.toString("latin1"), key);
  });
  try {
    await subscriber.connect();
    const id = await subscriber.client("ID");
    await subscriber.call("CLIENT", "TRACKING", "ON", "REDIRECT", id, "BCAST", "PREFIX", PREFIX);
    await subscriber.subscribe("__redis__:invalidate");
  } catch (error) {
    subscriber.disconnect();
    if (error instanceof Error && error.name === "ReplyError") return undefined;
    throw error;
  }
  return {
    async take() {
      // Redis sends the names at the end of each turn of its event loop. So once this ping is answered, every earlier
      // write has been reported. It also fails if the connection was lost.
      await subscriber.ping();
      if (wasEmptied) throw new ConfigError(["A database of this Redis was emptied meanwhile. Try again."]);
      const keys = [...changed.values()];
      changed.clear();
      return keys;
    },
    close: () => subscriber.disconnect(),
  };
}
