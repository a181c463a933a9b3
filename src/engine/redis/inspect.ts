import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { z } from "zod";
import { ConfigError, errorMessage } from "../../text/errors.ts";
import { getChannel, PREFIX, withConnection } from "./client.ts";
import { findFaults, type RedisInfo } from "./faults.ts";

/** RESP2 answers with a list, and RESP3 with a map. */
const settingSchema = z.union([
  z.tuple([z.string(), z.string()]).transform(([, value]) => value),
  z.object({ appendfsync: z.string() }).transform(({ appendfsync }) => appendfsync),
]);

export const isRedisUp = (url: string) =>
  withConnection(url, (redis) => redis.ping()).then(Boolean, () => false);

/** Tries what an ACL most often lacks: Coppice's keys, its channels, and scripts. It stores nothing. */
function findRefusal(redis: Redis): Promise<string | undefined> {
  return Promise.all([
    redis.exists(`${PREFIX}probe`),
    redis.publish(getChannel(redis, "probe"), ""),
    redis.eval("return 1", 0),
  ]).then(
    () => undefined,
    (error: unknown) => /^(NOPERM|ERR unknown command).*/.exec(errorMessage(error))?.[0],
  );
}

async function readInfo(redis: Redis): Promise<RedisInfo> {
  const fields = [...(await redis.info()).matchAll(/^(\w+):(.*)/gm)].map((match) => match.slice(1));
  const info: RedisInfo = Object.fromEntries(fields);
  // ioredis stays in database 0 if it cannot select the URL's, and another App may be there.
  if (redis.options.db && info.cluster_enabled === "0") await redis.select(redis.options.db);
  return { ...info, refusal: await findRefusal(redis) };
}

/** With `appendfsync`, which is absent where CONFIG is forbidden, as on many hosted ones. */
export function readRedisInfo(url: string): Promise<RedisInfo> {
  return withConnection(url, async (redis) => {
    const info = await readInfo(redis);
    const setting = await redis.config("GET", "appendfsync").catch(() => undefined);
    return { ...info, appendfsync: settingSchema.safeParse(setting).data };
  });
}

/** Checks that the operator's own Redis answers, and will not lose data. Other commands accept one that they can only read. */
export async function inspectRedis(
  url: string,
  advice: string,
  log: Logger,
  isServerOrWorker = false,
): Promise<void> {
  const info = await withConnection(url, readInfo).catch((error: unknown) => {
    throw new ConfigError(`Redis does not answer (${errorMessage(error)}). ${advice}`);
  });
  const faults = findFaults(info).filter(({ allowsReading }) => isServerOrWorker || !allowsReading);
  if (faults.length > 0)
    throw new ConfigError(faults.map(({ text, fix }) => `Coppice cannot use this Redis. ${text} ${fix}`));
  if (info.aof_enabled === "0") {
    log.warn("This Redis loses recent work in a crash. Set `appendonly yes` and `appendfsync always`.");
  }
}
