import { join } from "node:path";
import type { Logger } from "pino";
import type { Environment } from "../config/environment.ts";
import { ConfigError } from "../config/error.ts";
import { inspectRedis, startPrivateRedis } from "../engine/redis-server.ts";
import { lock, socketsOf } from "./home.ts";

/** Without REDIS_URL, the `owner` runs the private Redis, and the others use the one that runs. */
export async function openRedis(
  { home, redisUrl, variables }: Environment,
  { owner }: { owner: boolean },
  log: Logger,
) {
  const sockets = redisUrl ? "" : await socketsOf(home);
  const socket = join(sockets, "redis.sock");
  if (owner && !redisUrl) {
    if (await lock(sockets, "server"))
      return startPrivateRedis(join(home, "redis"), socket, variables.PATH, log);
    throw new ConfigError([`Coppice is already running in ${home}. \`coppice worker\` adds a worker to it.`]);
  }
  const url = redisUrl ?? `unix://${socket}`;
  await inspectRedis(
    url,
    redisUrl ? "Check REDIS_URL." : "Run `coppice start` with the same COPPICE_HOME first, or set REDIS_URL.",
    log,
  );
  return { url, stop: async () => {} };
}
