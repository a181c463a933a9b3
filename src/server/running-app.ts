import type { Logger } from "pino";
import { type App, openApp } from "../app.ts";
import type { AppCredentials } from "../config/env/credentials.ts";
import type { EnvConfig } from "../config/env/env-config.ts";
import { ConfigError, errorMessage } from "../text/errors.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import { offerCredentials } from "../engine/redis/credential-sharing.ts";
import { hasStatus } from "../github/errors.ts";
import { toWebsiteUrl } from "../github/client/hosts.ts";
import { SignIn } from "../github/app/sign-in.ts";
import { loadPagesLazily, type Routes } from "./http.ts";
import { readSecrets } from "./secrets.ts";
import type { WorkerDeps } from "./worker-deps.ts";
import { redactInLog } from "./log.ts";
import { createReceiver } from "./webhooks.ts";

export interface ServerDeps {
  config: ServerConfig;
  redisUrl: string;
  workerDeps?: WorkerDeps;
  isServer: boolean;
  log: Logger;
}

export type RunningApp = Awaited<ReturnType<typeof openRunningApp>>;

/** The App takes no work until `start`. */
export async function openRunningApp(env: EnvConfig & { app: AppCredentials }, deps: ServerDeps) {
  const { app: credentials, webhookSecret, apiUrl, relay, client, publicUrl } = env;
  const { config, redisUrl, workerDeps, isServer, log } = deps;
  const secrets = () => readSecrets(env, config);
  const secretValues = async () => (await secrets()).map(({ value }) => value);
  redactInLog(await secretValues());
  const app = await openApp({
    credentials,
    apiUrl,
    redisUrl,
    config,
    workerDeps: workerDeps && { ...workerDeps, secrets },
    log,
  });
  await checkCredentials(app, log).catch(async (error: unknown) => {
    await app.close();
    throw error;
  });
  const { engine, github, harnessNames } = app;
  const receiver = webhookSecret ? createReceiver(engine, webhookSecret, log) : undefined;
  const routes: Routes = {
    healthError: async () =>
      (await engine.isHealthy()) ? undefined : "Coppice is stopping, or Redis does not answer.",
    metrics: async () => (await import("./metrics.ts")).collectMetrics(engine),
    webhooks: receiver?.middleware,
    pages: loadPagesLazily(async () => {
      const { openDashboard } = await import("../web/dashboard.tsx");
      const [website, signIn] = [toWebsiteUrl(apiUrl), client && new SignIn(apiUrl, client)];
      return openDashboard({
        engine,
        github,
        harnessNames,
        log,
        publicUrl,
        website,
        signIn,
        secrets: secretValues,
      });
    }),
  };
  const stops: (() => void)[] = [];

  return {
    engine,
    routes,
    async start(): Promise<void> {
      const { poll } = config.github;
      if (isServer) await engine.intake.start({ webhooks: !!receiver, relay: !!relay, poll });
      await app.start();
      if (!isServer) return;
      await app.watchForMissedEvents();
      if (config["share-credentials"])
        stops.push(await offerCredentials(redisUrl, { ...credentials, apiUrl }));
      if (!relay) return;
      if (!receiver) return log.warn("WEBHOOK_PROXY_URL is not used, because WEBHOOK_SECRET is not set");
      const { followRelay } = await import("./relay.ts");
      stops.push(followRelay(relay, receiver.receive, log));
    },
    drain: () => app.drain(),
    async close(): Promise<void> {
      for (const stop of stops) stop();
      await app.close();
    },
  };
}

/** Wrong credentials stop the start. A GitHub that is down does not: webhooks are stored until it is back. */
async function checkCredentials({ github }: App, log: Logger): Promise<void> {
  try {
    await github.app();
  } catch (error) {
    if (!hasStatus([401, 404], error)) return log.warn({ err: error }, "GitHub does not answer");
    throw new ConfigError(
      `GitHub does not accept the App's credentials (${errorMessage(error)}). Check APP_ID, the private key, GITHUB_API_URL and this machine's clock.`,
    );
  }
}
