import { createHash } from "node:crypto";
import { Redis, type RedisOptions } from "ioredis";
import type { IssueKey } from "../../threads/model/documents.ts";
import { PRIMARY_ONLY, watchRole } from "./failover.ts";

export const PREFIX = "coppice:";

/** How a document is named in keys. */
export const formatKey = ({ repo, number }: IssueKey) => `${repo}/${number}`;

/** Takes `redis://`, `rediss://` and `unix://` URLs. It connects on `connect()`. */
function createClient(
  url: string,
  options: Pick<RedisOptions, "commandTimeout" | "retryStrategy" | "Connector" | "reconnectOnError">,
): Redis {
  const address = url.startsWith("unix://") ? url.slice("unix://".length) : url;
  // ioredis waits this long for a connection to close, even for one that has, and that keeps the process alive.
  return new Redis(address, {
    lazyConnect: true,
    disconnectTimeout: 100,
    maxRetriesPerRequest: null,
    ...options,
  });
}

/** A lasting connection, which follows the primary through a failover. */
export const createRedis = (url: string, options: Pick<RedisOptions, "commandTimeout"> = {}): Redis =>
  watchRole(createClient(url, { ...PRIMARY_ONLY, ...options }));

/** Every script tells the time by Redis's clock, so that machines need not agree on it. */
const PRELUDE = `
local P = '${PREFIX}'
local a = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
`;

/** A Lua script, which runs atomically. It sees its arguments as `a`, the key prefix as `P`, the time as `now`, and long texts from ARGV[2] on. */
export function script(source: string) {
  const whole = PRELUDE + source;
  const digest = createHash("sha1").update(whole).digest("hex");
  return (redis: Redis, args: object, ...texts: string[]) => {
    const json = JSON.stringify(args);
    return redis.evalsha(digest, 0, json, ...texts).catch((error: unknown) => {
      if (!(error instanceof Error && error.message.startsWith("NOSCRIPT"))) throw error;
      return redis.eval(whole, 0, json, ...texts);
    });
  };
}

/** About six webhooks. With more held back, Redis would be idle while Node works, and then Node while Redis does. */
const MAX_HELD_BYTES = 7000;

/**
 * Holds back the connection's next commands until this turn of the event loop ends, and sends them at once, so that
 * they share an fsync. Each still succeeds or fails alone.
 */
export function sendTogether({ stream }: Redis): void {
  if (stream.writableLength >= MAX_HELD_BYTES) stream.uncork();
  if (stream.writableCorked) return;
  stream.cork();
  setImmediate(() => stream.uncork());
}

export async function readTime(redis: Redis): Promise<number> {
  const [seconds, microseconds] = await redis.time();
  return Number(seconds) * 1000 + Math.floor(Number(microseconds) / 1000);
}

/** Channels are shared by all databases of a Redis, and each App has a database of its own. */
export const getChannel = ({ options }: Redis, name: string) => `${PREFIX}${options.db ?? 0}:${name}`;

/** Calls `ask` with a new connection, which does not reconnect, and closes it. */
export async function withConnection<Reply>(
  url: string,
  ask: (redis: Redis) => Promise<Reply>,
  commandTimeout = 5000,
): Promise<Reply> {
  const redis = createClient(url, { retryStrategy: () => null, commandTimeout });
  let cause: unknown;
  redis.on("error", (error) => (cause ??= error));
  try {
    await redis.connect();
    return await ask(redis);
  } catch (error) {
    throw cause ?? error;
  } finally {
    redis.disconnect();
  }
}

export const toOptionalNumber = (reply: string | null) => (reply === null ? undefined : Number(reply));
