import type { Redis } from "ioredis";
import { ConfigError } from "../../text/errors.ts";
import { getChannel, PREFIX } from "../redis/client.ts";

/** Sign-ins with their presses, and the state of running processes. All other keys are kept. */
const LEFT_OUT = new RegExp(
  `^${PREFIX}(vault|press|lease|slots|bull|workers|harnesses|address|ready|load|cursor|intake)(:|$)`,
);

export const isKept = (key: Buffer) => !LEFT_OUT.test(key.toString("latin1"));

/** Yields each key that exists during the whole scan, in batches. A key may come twice. */
export async function* scanKeys(redis: Redis): AsyncGenerator<Buffer[]> {
  let cursor = "0";
  do {
    const [next, keys] = await redis.scanBuffer(cursor, "MATCH", `${PREFIX}*`, "COUNT", 200);
    cursor = next.toString();
    if (keys.length > 0) yield keys;
  } while (cursor !== "0");
}

/** Each server and worker listens to a channel of its database, for exactly as long as it lives. */
export async function refuseIfRunning(redis: Redis, advice: string, own?: string): Promise<void> {
  const channels = await redis.pubsub("CHANNELS", getChannel(redis, "*"));
  if (channels.some((channel) => channel !== own))
    throw new ConfigError(`A Coppice server or worker is running on this Redis. ${advice}`);
}
