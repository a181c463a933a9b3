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

/** Has Redis name each key that is written. Nothing where it forbids `CLIENT TRACKING`. */
export async function followChanges(redis: Redis): Promise<Changes | undefined> {
  // In RESP2 the names come as messages of a channel.
  const ear = redis.duplicate({ protocol: 2 }).on("error", () => {});
  const changed = new Map<string, Buffer>();
  let wasEmptied = false;
  ear.on("messageBuffer", (_channel: Buffer, message: unknown) => {
    const keys = keysSchema.safeParse(message).data;
    if (!keys) wasEmptied = true;
    for (const key of keys?.filter(isKept) ?? []) changed.set(key.toString("latin1"), key);
  });
  try {
    await ear.connect();
    const id = await ear.client("ID");
    await ear.call("CLIENT", "TRACKING", "ON", "REDIRECT", id, "BCAST", "PREFIX", PREFIX);
    await ear.subscribe("__redis__:invalidate");
  } catch (error) {
    ear.disconnect();
    if (error instanceof Error && error.name === "ReplyError") return undefined;
    throw error;
  }
  return {
    async take() {
      // Redis sends the names at the end of a turn of its loop. So all that was written before the last reply
      // that we have read is named before this answer, and a connection that was lost fails here.
      await ear.ping();
      if (wasEmptied) throw new ConfigError(["A database of this Redis was emptied meanwhile. Try again."]);
      const keys = [...changed.values()];
      changed.clear();
      return keys;
    },
    close: () => ear.disconnect(),
  };
}
