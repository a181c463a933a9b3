import { join } from "node:path";
import type { Logger } from "pino";
import { openHarnesses } from "../agents/harnesses.ts";
import type { App } from "../app.ts";
import { type Environment, readEnvironment } from "../config/environment.ts";
import { ConfigError } from "../config/error.ts";
import { loadServerConfig, serverFileIn } from "../config/load.ts";
import type { ServerConfig } from "../config/server.ts";
import { inspectRedis, startPrivateRedis } from "../engine/redis-server.ts";
import { statusOf } from "../github/errors.ts";
import { openWorktrees } from "../worktrees/open.ts";
import { checkSigningKey } from "../worktrees/signing.ts";
import { claimWorkerFolder, lock, socketsOf } from "./home.ts";
import { serve, WEBHOOK_PATH } from "./http.ts";
import { openLog } from "./log.ts";
import { openServerSandbox } from "./sandbox.ts";
import { secretsOf } from "./secrets.ts";

const NO_APP =
  "APP_ID and PRIVATE_KEY (or PRIVATE_KEY_PATH) are not set. Register a GitHub App as docs/self-hosting.md shows, and put them in the environment or in .env. `coppice demo` needs no App.";
const NO_SECRET =
  "WEBHOOK_SECRET is not set, and without it anyone could forge a webhook. Set it to the secret in the App's settings.";

/** Runs a server, a worker or both, until SIGTERM or SIGINT. */
export async function start(roles: { server: boolean; worker: boolean }): Promise<void> {
  const environment = readEnvironment(process.env, process.cwd());
  const { home, app: credentials, webhookSecret, apiUrl } = environment;
  const config = await loadServerConfig(home);
  const missing = [...(credentials ? [] : [NO_APP]), ...(roles.server && !webhookSecret ? [NO_SECRET] : [])];
  if (!credentials || missing.length > 0) throw new ConfigError(missing);

  const log = openLog(environment.logLevel);
  const stopped = signalled(log);
  const sockets = await socketsOf(home);
  const tools = roles.worker ? await openTools(environment, config, sockets, log) : undefined;
  const closings: (() => Promise<void>)[] = [];
  try {
    const redis = await openRedis(environment, sockets, roles.server, log);
    closings.unshift(() => redis.stop());
    // Probot and BullMQ are slow to load, so most mistakes are reported before that.
    const { openApp } = await import("../app.ts");
    const app = await openApp({
      credentials,
      webhookSecret,
      apiUrl,
      redisUrl: redis.url,
      config,
      tools,
      log,
    });
    closings.unshift(app.close);
    await signIn(app, log);
    const server = roles.server ? await serve(app, environment, log) : undefined;
    if (server) closings.unshift(() => server.close());
    // Webhooks are still stored while the agents save their work.
    closings.unshift(() => app.drain());
    await app.start();

    if (tools)
      log.info(
        { harnesses: [...tools.harnesses.keys()], concurrency: config.concurrency },
        "The worker is ready",
      );
    if (server) log.info({ url: server.url }, `Coppice takes webhooks at ${server.url}${WEBHOOK_PATH}`);
    await stopped;
  } finally {
    for (const close of closings) await close();
  }
  log.info("Stopped");
}

/** A second signal ends the process at once. What it was doing is then recovered as after a crash. */
function signalled(log: Logger): Promise<void> {
  let asked = false;
  return new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) {
      process.on(signal, () => {
        if (asked) process.exit(2);
        asked = true;
        log.info("Stopping: agents save their work, and go on at the next start");
        resolve();
      });
    }
  });
}

async function openTools(environment: Environment, config: ServerConfig, sockets: string, log: Logger) {
  const { home, variables } = environment;
  const sandbox = await openServerSandbox(environment, config, [sockets]);
  if (!sandbox.confined)
    log.warn(
      "With `sandbox: none`, agents and tests can reach all that this user can, the App's key included.",
    );
  const harnesses = await openHarnesses(config, variables);
  if (harnesses.size === 0)
    log.warn(
      `No harness was found. \`coppice harness list\` shows how to install one, or add one under \`harnesses\` in ${serverFileIn(home)}.`,
    );
  if (config.signing) await checkSigningKey(config.signing.key);
  const directory = await claimWorkerFolder(home, sockets);
  return {
    sandbox,
    harnesses,
    secrets: () => secretsOf(environment, config),
    worktrees: await openWorktrees({ directory, sandbox, cacheLimit: config.limits.cache }),
  };
}

async function openRedis(
  { home, redisUrl, variables }: Environment,
  sockets: string,
  owner: boolean,
  log: Logger,
) {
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

/** Wrong credentials stop the start. A GitHub that is down does not: webhooks are stored until it is back. */
async function signIn({ github }: App, log: Logger): Promise<void> {
  try {
    await github.app();
  } catch (error) {
    if (statusOf(error) !== 401 && statusOf(error) !== 404)
      return log.warn({ err: error }, "GitHub does not answer");
    throw new ConfigError([
      `GitHub does not accept the App's credentials (${error instanceof Error ? error.message : ""}). Check APP_ID, the private key, GITHUB_API_URL and this machine's clock.`,
    ]);
  }
}
