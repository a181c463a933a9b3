import { join } from "node:path";
import type { Logger } from "pino";
import type { EnvConfig } from "../config/env/env-config.ts";
import { ConfigError } from "../text/errors.ts";
import { checkFormat, markFormat } from "../engine/format.ts";
import { isRedisUp, inspectRedis } from "../engine/redis/inspect.ts";
import { startPrivateRedis } from "../engine/redis/private-server.ts";
import { withConnection } from "../engine/redis/client.ts";
import { tryLock, getRedisSocketPath, ensureSocketFolder } from "./home.ts";
import { openLog } from "./log.ts";

/** A git bundle of some hundred megabytes may have to cross a network, and an upgrade reads every key's name. */
const TIMEOUT_MS = 5 * 60_000;

type Connection = Parameters<typeof checkFormat>[0];

/**
 * Without REDIS_URL, the `owner` starts the private Redis, and the others connect to it. A process that will write
 * documents sets `upgrades`, to upgrade the stored data first.
 */
export async function openRedis(
  env: EnvConfig,
  { owner, upgrades }: { owner: boolean; upgrades?: true },
  log: Logger,
) {
  const server = await startOrConnect(env, owner, log, upgrades);
  async function prepare(redis: Connection) {
    const format = await checkFormat(redis);
    if (!upgrades) return;
    if (format === 1) {
      const { upgradeFromFormat1 } = await import("../engine/upgrade.ts");
      const { EFFECTS } = await import("../effects.ts");
      await upgradeFromFormat1(redis, EFFECTS);
    }
    await markFormat(redis);
  }
  await withConnection(server.url, prepare, TIMEOUT_MS).catch(async (error: unknown) => {
    await server.stop();
    throw error;
  });
  return server;
}

async function startOrConnect(
  { home, redisUrl, variables }: EnvConfig,
  owner: boolean,
  log: Logger,
  isServerOrWorker?: boolean,
) {
  const sockets = redisUrl ? "" : await ensureSocketFolder(home);
  const socket = getRedisSocketPath(sockets);
  if (owner && !redisUrl) {
    if (await tryLock(sockets, "server"))
      return startPrivateRedis(join(home, "redis"), socket, variables.PATH, log);
    throw new ConfigError(`Coppice is already running in ${home}. \`coppice worker\` adds a worker to it.`);
  }
  const url = redisUrl ?? `unix://${socket}`;
  await inspectRedis(
    url,
    redisUrl ? "Check REDIS_URL." : "Run `coppice start` with the same COPPICE_HOME first, or set REDIS_URL.",
    log,
    isServerOrWorker,
  );
  return { url, stop: async () => {} };
}

/**
 * For a backup or a restore. Starts the private Redis for the duration if it is not running. With `alone`, fails if a
 * server uses this home. The first SIGINT or SIGTERM aborts `signal`, so that `use` can clean up.
 */
export async function withRedis<Result>(
  env: EnvConfig,
  { alone }: { alone: boolean },
  use: (redis: Connection, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const { home, redisUrl, variables } = env;
  const log = openLog("silent");
  const stopping = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stopping.abort());

  let started: Awaited<ReturnType<typeof startPrivateRedis>> | undefined;
  if (!redisUrl) {
    const sockets = await ensureSocketFolder(home);
    const socket = getRedisSocketPath(sockets);
    const isUp = await isRedisUp(`unix://${socket}`);
    if ((alone || !isUp) && !(await tryLock(sockets, "server"))) {
      const advice = alone ? "Stop it first." : "Its Redis does not answer yet, so try again.";
      throw new ConfigError(`Coppice is running in ${home}. ${advice} Nothing was changed.`);
    }
    if (!isUp) started = await startPrivateRedis(join(home, "redis"), socket, variables.PATH, log);
  }
  const { url } = started ?? (await startOrConnect(env, false, log));
  return withConnection(url, (redis) => use(redis, stopping.signal), TIMEOUT_MS).finally(() =>
    started?.stop(),
  );
}
