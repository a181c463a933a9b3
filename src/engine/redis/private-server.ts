import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { ConfigError, errorCode } from "../../text/errors.ts";
import { isRedisUp } from "./inspect.ts";
import { withConnection } from "./client.ts";
import { findRedisProgram } from "./program.ts";

const isAlive = (child: ChildProcess) => child.exitCode === null && child.signalCode === null;

/**
 * Whether a process has the socket open. One that is loading, or waits for a slow disk, gives no answer. It must not be
 * taken for dead: a second Redis would serve a copy of its data to some clients, and write to the same files.
 */
async function isListening(socket: string): Promise<boolean> {
  const probe = connect(socket);
  const isGone = (error: unknown) => ["ENOENT", "ECONNREFUSED"].includes(errorCode(error) ?? "");
  return once(probe, "connect")
    .then(Boolean, (error: unknown) => !isGone(error))
    .finally(() => probe.destroy());
}

/** False if there is no Redis to adopt. */
async function waitForAnswer(socket: string, log: Logger): Promise<boolean> {
  for (let tries = 0; await isListening(socket); tries++) {
    if (await isRedisUp(`unix://${socket}`)) return true;
    if (tries === 0)
      log.warn(`The private Redis is running, but does not answer at ${socket}. Waiting for it.`);
    await sleep(100);
  }
  return false;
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
  const program = await findRedisProgram(path);
  if ("fix" in program)
    throw new ConfigError(`${program.text} ${program.fix} With REDIS_URL, none is needed on this machine.`);
  // In a group of its own, so that Ctrl-C reaches only Coppice, which needs Redis to save its work.
  const child = spawn(program.name, args, { stdio: "ignore", detached: true, env: { PATH: path } });
  await once(child, "spawn");
  while (isAlive(child)) {
    if (await isRedisUp(`unix://${socket}`)) return child;
    await sleep(25);
  }
  throw new ConfigError(`${program.name} ended as it started. ${settings.logfile} says why.`);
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
  let child = (await waitForAnswer(socket, log)) ? undefined : await launch(folder, socket, path);

  const stopping = new AbortController();
  const supervising = (async () => {
    while (await sleep(1000, true, { signal: stopping.signal }).catch(() => false)) {
      if (child ? isAlive(child) : await isListening(socket)) continue;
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
      await supervising;
      const ended = child && isAlive(child) ? once(child, "exit") : undefined;
      // Redis closes the connection instead of answering.
      await withConnection(url, (redis) => redis.shutdown()).catch(() => child?.kill());
      await ended;
    },
  };
}
