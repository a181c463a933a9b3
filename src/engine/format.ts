import type { Redis } from "ioredis";
import { ConfigError } from "../text/errors.ts";
import { FORMAT } from "../threads/model/format.ts";
import { PREFIX } from "./redis/client.ts";

export const FORMAT_KEY = `${PREFIX}format`;
/** Exists while a restore is unfinished. */
export const RESTORING_KEY = `${PREFIX}restoring`;

/** When the data was last restored from a backup. */
export const RESTORED_KEY = `${PREFIX}restored`;

const HALF_RESTORED =
  "A restore into this Redis is under way or was interrupted, so its data is not whole. Wait for it, or run `coppice restore FILE` again.";

export const tooNew = (what: string, format: number | string, known: number) =>
  new ConfigError(
    `${what} has format ${format}, and this Coppice reads up to ${known}. Upgrade Coppice; nothing was changed.`,
  );

/** Refuses data that this Coppice must not touch. Data with no stored format has format 1. */
export async function checkFormat(redis: Redis): Promise<number> {
  const [stored, restoring] = await redis.mget(FORMAT_KEY, RESTORING_KEY);
  if (restoring) throw new ConfigError(HALF_RESTORED);
  const format = Number(stored ?? 1);
  if (!(format <= FORMAT)) throw tooNew("The data in Redis", stored ?? format, FORMAT);
  return format;
}

/** The stored format never falls, even when servers of two versions start at once. */
export async function markFormat(redis: Redis): Promise<void> {
  const raise = `if (tonumber(redis.call('GET', KEYS[1])) or 0) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], ARGV[1]) end`;
  await redis.eval(raise, 1, FORMAT_KEY, FORMAT);
}
