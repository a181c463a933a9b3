import { join } from "node:path";
import { type EnvConfig, readEnvConfig } from "../config/env/env-config.ts";
import { getAppFilePath, writeAppFile } from "../config/env/app-file.ts";
import { ensurePolling } from "../config/write/polling.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import { openSetup, type SetupResult } from "../web/setup/setup.tsx";
import { loadPagesLazily, type Routes } from "./http.ts";
import type { RunningApp, ServerDeps } from "./running-app.ts";

const NO_HARNESS =
  "No coding agent is installed on this machine. You can register the App now. Then “coppice harness list” shows how to add one.";

/** The routes of a server that has no App yet, and the path of its one-time link. */
export function buildSetupRoutes(
  { home, apiUrl, publicUrl, relay }: EnvConfig,
  { workerDeps, config, log }: ServerDeps,
  startApp: (registered: EnvConfig, config: ServerConfig) => Promise<RunningApp>,
): { routes: Routes; path: string } {
  async function store({ app, polls, ...addresses }: SetupResult) {
    await writeAppFile(home, {
      APP_ID: String(app.id),
      PRIVATE_KEY: Buffer.from(app.pem).toString("base64"),
      WEBHOOK_SECRET: polls ? undefined : (app.webhook_secret ?? undefined),
      GITHUB_CLIENT_ID: app.client_id,
      GITHUB_CLIENT_SECRET: app.client_secret,
      GITHUB_API_URL: addresses.apiUrl,
      PUBLIC_URL: addresses.publicUrl,
      WEBHOOK_PROXY_URL: addresses.relay,
    });
    log.info(`The App is registered, and its secrets are in ${getAppFilePath(home)}`);
    const env = { ...readEnvConfig(), publicUrl: addresses.publicUrl, relay: addresses.relay };
    const poll = polls ? await ensurePolling(home) : config.github.poll;
    return (await startApp(env, { ...config, github: { ...config.github, poll } })).engine;
  }

  let starting: ReturnType<typeof store> | undefined;
  const { pages, path } = openSetup({
    progressFile: join(home, "setup.json"),
    apiUrl,
    publicUrl,
    relay,
    log,
    warnings: workerDeps?.harnesses.size === 0 ? [NO_HARNESS] : [],
    startApp: (result) =>
      (starting ??= store(result).catch((error: unknown) => {
        starting = undefined;
        throw error;
      })),
  });
  const healthError = async () => "Coppice is not set up yet. Open the link that it printed as it started.";
  return { routes: { healthError, webhooks: "not set up", pages: loadPagesLazily(async () => pages) }, path };
}
