import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { z } from "zod";
import { ConfigError } from "../config/error.ts";
import { howToInstall } from "../config/packages.ts";
import { redisAt } from "./redis.ts";

export const REDIS_PROGRAMS = ["redis-server", "valkey-server"];
export const NO_REDIS = "Neither redis-server nor valkey-server is installed.";

/** On a connection of its own, which is not made again when it is lost. */
export async function askOnce<Reply>(
  url: string,
  ask: (redis: Redis) => Promise<Reply>,
  commandTimeout = 5000,
): Promise<Reply> {
  const redis = redisAt(url, { retryStrategy: () => null, commandTimeout });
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

/** RESP2 answers with a list, and RESP3 with a map. */
const settingSchema = z.union([
  z.tuple([z.string(), z.string()]).transform(([, value]) => value),
  z.object({ appendfsync: z.string() }).transform(({ appendfsync }) => appendfsync),
]);

export const answers = (url: string) => askOnce(url, (redis) => redis.ping()).then(Boolean, () => false);

/** The fields of INFO, and `appendfsync`, which is absent where CONFIG is forbidden, as on many hosted ones. */
export function factsOfRedis(url: string): Promise<Record<string, string | undefined>> {
  return askOnce(url, async (redis) => {
    const fields = [...(await redis.info()).matchAll(/^(\w+):(.*)/gm)].map(([, name, value]) => [
      name,
      value,
    ]);
    const setting = await redis.config("GET", "appendfsync").catch(() => undefined);
    return { ...Object.fromEntries(fields), appendfsync: settingSchema.safeParse(setting).data };
  });
}

/** Makes sure that a Redis of the operator's answers, and will not lose what it is given. */
export async function inspectRedis(url: string, advice: string, log: Logger): Promise<void> {
  const info = await askOnce(url, (redis) => redis.info()).catch((error: unknown) => {
    throw new ConfigError([
      `Redis does not answer (${error instanceof Error ? error.message : "no reason"}). ${advice}`,
    ]);
  });
  if (/^maxmemory_policy:(?!noeviction)/m.test(info)) {
    throw new ConfigError([
      "This Redis may evict keys, and so lose work. Set its maxmemory-policy to noeviction.",
    ]);
  }
  if (/^aof_enabled:0/m.test(info)) {
    log.warn("This Redis loses recent work in a crash. Set `appendonly yes` and `appendfsync always`.");
  }
}

async function launch(folder: string, socket: string, path: string | undefined): Promise<ChildProcess> {
  const settings = {
    port: "0",
    unixsocket: socket,
    unixsocketperm: "700",
    dir: folder,
    save: "",
    appendonly: "yes",
    appendfsync: "always",
    "maxmemory-policy": "noeviction",
    logfile: join(folder, "redis.log"),
    loglevel: "warning",
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  for (const program of REDIS_PROGRAMS) {
    // In a group of its own, so that Ctrl-C reaches only Coppice, which needs Redis to save its work.
    const child = spawn(program, args, { stdio: "ignore", detached: true, env: { PATH: path } });
    if (!(await once(child, "spawn").then(Boolean, () => false))) continue;
    while (child.exitCode === null && child.signalCode === null) {
      if (await answers(`unix://${socket}`)) return child;
      await sleep(25);
    }
    throw new ConfigError([`${program} ended as it started. ${settings.logfile} says why.`]);
  }
  throw new ConfigError([`${NO_REDIS} ${howToInstall("redis", path)} With REDIS_URL, neither is needed.`]);
}

/** Starts the Redis of COPPICE_HOME, or adopts the one that a killed Coppice left, and keeps it running. */
export async function startPrivateRedis(
  folder: string,
  socket: string,
  path: string | undefined,
  log: Logger,
) {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const url = `unix://${socket}`;
  let child = (await answers(url)) ? undefined : await launch(folder, socket, path);

  const stopping = new AbortController();
  const kept = (async () => {
    while (await sleep(1000, true, { signal: stopping.signal }).catch(() => false)) {
      const alive = child ? child.exitCode === null && child.signalCode === null : await answers(url);
      if (alive) continue;
      log.warn("The private Redis has ended. Starting it again.");
      child = await launch(folder, socket, path).catch((error: unknown) => {
        log.error(error);
        return undefined;
      });
    }
  })();

  return {
    url,
    async stop(): Promise<void> {
      stopping.abort();
      await kept;
      const ended = child?.exitCode === null && child.signalCode === null ? once(child, "exit") : undefined;
      // Redis closes the connection instead of answering.
      await askOnce(url, (redis) => redis.shutdown()).catch(() => child?.kill());
      await ended;
    },
  };
}
