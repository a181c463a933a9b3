import { once } from "node:events";
import type { Logger } from "pino";
import { WEBHOOK_PATH, LINK_MINUTES, createOperatorLink } from "../web/links.ts";
import type { EnvConfig } from "../config/env/env-config.ts";
import { loadSettings } from "../config/env/settings.ts";
import { ConfigError } from "../text/errors.ts";
import { askForCredentials } from "../engine/redis/credential-sharing.ts";
import { useMachineProxy } from "../sandbox/network/machine-proxy.ts";
import { ensureSocketFolder } from "./home.ts";
import { serve, type Server } from "./http.ts";
import { requireIntake } from "./intake.ts";
import type { ServerDeps, RunningApp } from "./running-app.ts";
import { openLog } from "./log.ts";
import { openRedis } from "./redis.ts";
import { tuneV8ForWork } from "./v8.ts";

/** The life of one process. A server with no App serves the setup pages until it has one. */
function createLifecycle(deps: ServerDeps) {
  const { isServer, redisUrl, workerDeps, log } = deps;
  let running: RunningApp | undefined;
  let server: Server | undefined;

  async function begin(env: EnvConfig, stopping: AbortSignal): Promise<void> {
    if (env.app) {
      await startApp(env);
    } else if (isServer) {
      const { buildSetupRoutes } = await import("./setup.ts");
      const { routes, path } = buildSetupRoutes(env, deps, startApp);
      server = await serve(routes, env, log);
      log.info({ url: server.url }, "Coppice waits to be set up");
      printLink(
        "Coppice has no GitHub App yet. Open this link to register one. It works once.",
        (env.publicUrl ?? server.url) + path,
      );
    } else {
      log.info("This worker has no credentials, and waits for the server to share the App's");
      const shared = await askForCredentials(redisUrl, stopping);
      if (shared) await startApp({ ...env, apiUrl: shared.apiUrl, app: shared });
    }
  }

  /** Webhooks are still stored while the agents save their work. */
  async function end(): Promise<void> {
    await running?.drain();
    await server?.close();
    await running?.close();
  }

  async function startApp({ app, ...env }: EnvConfig, config = deps.config): Promise<RunningApp> {
    if (!app) throw new ConfigError("The App's credentials could not be read back. Check COPPICE_HOME.");
    if (isServer) requireIntake(env, config);
    // Probot and BullMQ are slow to load, so most mistakes are reported before that.
    const { openRunningApp } = await import("./running-app.ts");
    await running?.close();
    running = await openRunningApp({ ...env, app }, { ...deps, config });
    if (isServer) server ??= await serve(running.routes, env, log);
    await running.start();
    server?.switchTo(running.routes);

    if (workerDeps) {
      const details = {
        worker: workerDeps.name,
        harnesses: [...workerDeps.harnesses.keys()],
        concurrency: config.concurrency,
        caps: workerDeps.sandbox.enforcer?.by,
      };
      log.info(details, "The worker is ready");
    }
    if (server) {
      const { url } = server;
      // Standard error often goes to a log file, which must not hold a sign-in link.
      if (process.stderr.isTTY) {
        const advice = `The dashboard, for ${LINK_MINUTES} minutes and once. \`coppice dashboard\` prints another link.`;
        printLink(advice, (env.publicUrl ?? url) + (await createOperatorLink(running.engine.vault)));
      }
      await running.engine.registry.setAddress(url);
      const { poll } = config.github;
      const ways = [
        env.webhookSecret && `takes webhooks at ${url}${WEBHOOK_PATH}`,
        poll && `polls GitHub every ${poll / 1000} s`,
      ].filter(Boolean);
      log.info({ url }, `Coppice ${ways.join(" and ")}, and \`coppice dashboard\` signs you in`);
    }
    return running;
  }

  return { begin, end };
}

const printLink = (text: string, link: string) => console.error(`\n${text}\n\n  ${link}\n`);

/** Runs a server, a worker or both, until SIGTERM or SIGINT. */
export async function start(roles: { server: boolean; worker: boolean }): Promise<void> {
  const { env, config } = await loadSettings();
  await useMachineProxy(env.variables);
  if (roles.server && env.app) requireIntake(env, config);

  const log = openLog(env.logLevel);
  const stopping = abortOnSignal(log);
  const sockets = await ensureSocketFolder(env.home);
  const workerDeps = roles.worker
    ? await (await import("./worker-deps.ts")).openWorkerDeps(env, config, sockets, log)
    : undefined;
  const redis = await openRedis(env, { owner: roles.server, upgrades: true }, log);
  const lifecycle = createLifecycle({ config, redisUrl: redis.url, workerDeps, isServer: roles.server, log });
  try {
    await lifecycle.begin(env, stopping);
    tuneV8ForWork();
    if (!stopping.aborted) await once(stopping, "abort");
  } finally {
    await lifecycle.end().finally(() => redis.stop());
  }
  log.info("Stopped");
}

/** A second signal ends the process at once. What it was doing is then recovered as after a crash. */
function abortOnSignal(log: Logger): AbortSignal {
  const stopping = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) {
    process.on(signal, () => {
      if (stopping.signal.aborted) process.exit(2);
      log.info("Stopping: agents save their work, and go on at the next start");
      stopping.abort();
    });
  }
  return stopping.signal;
}
