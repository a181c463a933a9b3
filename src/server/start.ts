import { once } from "node:events";
import type { Logger } from "pino";
import { type EnvConfig, readEnvConfig } from "../config/env/env-config.ts";
import { ConfigError } from "../text/errors.ts";
import { loadServerConfig } from "../config/read/server-file.ts";
import { askForCredentials } from "../engine/redis/credential-sharing.ts";
import { LINK_MINUTES, createOperatorLink } from "../web/links.ts";
import { ensureSocketFolder } from "./home.ts";
import { serve, type Server, WEBHOOK_PATH } from "./http.ts";
import type { ServerDeps, RunningApp } from "./running-app.ts";
import { openLog } from "./log.ts";
import { openRedis } from "./redis.ts";
import { openWorkerDeps } from "./worker-deps.ts";

const NO_SECRET =
  "WEBHOOK_SECRET is not set, and without it anyone could forge a webhook. Set it to the secret in the App's settings.";

/** One process, from its start to its end. A server with no App serves the setup until it has one. */
class Process {
  private live?: RunningApp;
  private server?: Server;

  constructor(private readonly ground: ServerDeps) {}

  async begin(environment: EnvConfig, stopping: AbortSignal): Promise<void> {
    const { isServer, redisUrl, log } = this.ground;
    if (environment.app) {
      await this.startApp(environment);
    } else if (isServer) {
      const { buildSetupRoutes: setupOf } = await import("./setup.ts");
      const { routes, path } = setupOf(environment, this.ground, (registered) => this.startApp(registered));
      this.server = await serve(routes, environment, log);
      log.info({ url: this.server.url }, "Coppice waits to be set up");
      printLink(
        "Coppice has no GitHub App yet. Open this link to register one. It works once.",
        this.linkTo(environment, path),
      );
    } else {
      log.info("This worker has no credentials, and waits for the server to share the App's");
      const handed = await askForCredentials(redisUrl, stopping);
      if (handed) await this.startApp({ ...environment, apiUrl: handed.apiUrl, app: handed });
    }
  }

  /** Webhooks are still stored while the agents save their work. */
  async end(): Promise<void> {
    await this.live?.drain();
    await this.server?.close();
    await this.live?.close();
  }

  private async startApp({ app, ...environment }: EnvConfig): Promise<RunningApp> {
    const { isServer, tools, config, log } = this.ground;
    if (!app) throw new ConfigError(["The App's credentials could not be read back. Check COPPICE_HOME."]);
    // Probot and BullMQ are slow to load, so most mistakes are reported before that.
    const { openRunningApp: openLive } = await import("./running-app.ts");
    await this.live?.close();
    const live = (this.live = await openLive({ ...environment, app }, this.ground));
    if (isServer) this.server ??= await serve(live.routes(), environment, log);
    await live.start();
    this.server?.switchTo(live.routes());

    if (tools) {
      const about = {
        worker: tools.name,
        harnesses: [...tools.harnesses.keys()],
        concurrency: config.concurrency,
        caps: tools.sandbox.enforcer?.by,
      };
      log.info(about, "The worker is ready");
    }
    if (this.server) {
      const { url } = this.server;
      // Standard error is often kept in a log, where no link that signs in belongs.
      if (process.stderr.isTTY) {
        const advice = `The dashboard, for ${LINK_MINUTES} minutes and once. \`coppice dashboard\` prints another link.`;
        printLink(advice, this.linkTo(environment, await createOperatorLink(live.vault)));
      }
      await live.announce(url);
      log.info(
        { url },
        `Coppice takes webhooks at ${url}${WEBHOOK_PATH}, and \`coppice dashboard\` signs you in`,
      );
    }
    return live;
  }

  private linkTo({ publicUrl }: Pick<EnvConfig, "publicUrl">, path: string): string {
    return `${publicUrl ?? this.server?.url}${path}`;
  }
}

const printLink = (text: string, link: string) => console.error(`\n${text}\n\n  ${link}\n`);

/** Runs a server, a worker or both, until SIGTERM or SIGINT. */
export async function start(roles: { server: boolean; worker: boolean }): Promise<void> {
  const environment = readEnvConfig(process.env, process.cwd());
  const config = await loadServerConfig(environment.home);
  if (roles.server && environment.app && !environment.webhookSecret) throw new ConfigError([NO_SECRET]);

  const log = openLog(environment.logLevel);
  const stopping = abortOnSignal(log);
  const sockets = await ensureSocketFolder(environment.home);
  const tools = roles.worker ? await openWorkerDeps(environment, config, sockets, log) : undefined;
  const redis = await openRedis(environment, { owner: roles.server, upgrades: true }, log);
  const running = new Process({ config, redisUrl: redis.url, tools, isServer: roles.server, log });
  try {
    await running.begin(environment, stopping);
    if (!stopping.aborted) await once(stopping, "abort");
  } finally {
    await running.end().finally(() => redis.stop());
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
