import { createNodeMiddleware } from "@octokit/webhooks";
import type { Logger } from "pino";
import { type App, openApp } from "../app.ts";
import type { AppCredentials } from "../config/env/credentials.ts";
import type { Environment } from "../config/env/env-config.ts";
import { ConfigError } from "../text/errors.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import { offerCredentials } from "../engine/redis/credential-sharing.ts";
import { statusOf } from "../github/errors.ts";
import { websiteOf } from "../github/client/hosts.ts";
import { SignIn } from "../github/app/sign-in.ts";
import { pagesOf, type Routes, WEBHOOK_PATH } from "./http.ts";
import { secretsOf } from "./secrets.ts";
import type { Tools } from "./worker-deps.ts";
import { hideInLog } from "./log.ts";

/** The middleware acknowledges a webhook that is still being stored once this has passed, so it must never pass. */
const NEVER = 2 ** 31 - 1;

export interface Ground {
  config: ServerConfig;
  redisUrl: string;
  tools?: Tools;
  isServer: boolean;
  log: Logger;
}

export type Live = Awaited<ReturnType<typeof openLive>>;

/** A Coppice that has its App. It takes no work until `start`. */
export async function openLive(environment: Environment & { app: AppCredentials }, ground: Ground) {
  const { app: credentials, webhookSecret, apiUrl, relay } = environment;
  const { config, redisUrl, tools, isServer, log } = ground;
  const secrets = () => secretsOf(environment, config);
  hideInLog((await secrets()).map(({ value }) => value));
  const app = await openApp({
    credentials,
    webhookSecret,
    apiUrl,
    redisUrl,
    config,
    tools: tools && { ...tools, secrets },
    log,
  });
  await signIn(app, log).catch(async (error: unknown) => {
    await app.close();
    throw error;
  });
  const stops: (() => void)[] = [];

  return {
    vault: app.engine.vault,
    routes: (): Routes => routesOf(app, environment, secrets, log),
    async start(): Promise<void> {
      await app.start();
      if (!isServer) return;
      await app.keepLooking();
      if (config["share-credentials"])
        stops.push(await offerCredentials(redisUrl, { ...credentials, apiUrl }));
      if (!relay) return;
      const { followRelay } = await import("./relay.ts");
      stops.push(followRelay(relay, (webhook) => app.probot.webhooks.verifyAndReceive(webhook), log));
    },
    announce: (url: string) => app.engine.roster.noteAddress(url),
    drain: () => app.drain(),
    async close(): Promise<void> {
      for (const stop of stops) stop();
      await app.close();
    },
  };
}

function routesOf(
  { engine, github, probot, offer }: App,
  { apiUrl, client, publicUrl }: Environment,
  secrets: () => Promise<{ value: string }[]>,
  log: Logger,
): Routes {
  return {
    ailment: async () =>
      (await engine.isHealthy()) ? undefined : "Coppice is stopping, or Redis does not answer.",
    metrics: async () => (await import("./metrics.ts")).metricsOf(engine),
    webhooks: createNodeMiddleware(probot.webhooks, { path: WEBHOOK_PATH, timeout: NEVER, log }),
    pages: pagesOf(async () =>
      (await import("../web/dashboard.tsx")).openDashboard({
        engine,
        github,
        offer,
        log,
        publicUrl,
        website: websiteOf(apiUrl),
        signIn: client && new SignIn(apiUrl, client),
        secrets: async () => (await secrets()).map(({ value }) => value),
      }),
    ),
  };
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
