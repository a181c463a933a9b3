import type { Logger } from "pino";
import { Probot, ProbotOctokit } from "probot";
import { decide } from "./commands/shared/decide.ts";
import { isCommand } from "./commands/shared/list.ts";
import type { AppCredentials } from "./config/env/credentials.ts";
import type { ServerConfig } from "./config/schema/server.ts";
import { EFFECTS } from "./effects.ts";
import { Engine } from "./engine/engine.ts";
import type { JobHandler, Claim } from "./engine/queue/claim.ts";
import { fenced } from "./engine/queue/lease-guard.ts";
import { GitHub } from "./github/client/client.ts";
import { Transport } from "./github/client/transport.ts";
import { buildTools } from "./handlers/tools/list.ts";
import { attempt } from "./jobs/attempt.ts";
import { redactForLog } from "./server/log.ts";
import { Janitor } from "./worker/janitor.ts";
import type { Services, WorkerContext } from "./jobs/job.ts";
import { keepPoolWarm } from "./worker/warm-pool.ts";
import { startWorker } from "./worker/worker.ts";
import type { EffectOf, EffectType } from "./threads/model/effects.ts";

const SHORT_CONCURRENCY = 16;

export interface AppSettings {
  credentials: AppCredentials;
  apiUrl: string;
  redisUrl: string;
  config: ServerConfig;
  /** Absent in a process that runs no agents. */
  workerDeps?: Pick<
    WorkerContext,
    "name" | "directory" | "sandbox" | "store" | "worktrees" | "harnesses" | "secrets"
  >;
  log: Logger;
}

/** Wires the engine, GitHub, the handlers and the jobs together. Nothing is taken from the queues until `start`. */
export async function openApp(settings: AppSettings) {
  const { credentials, apiUrl, config, workerDeps, log } = settings;
  const quota = { perMinute: config.github["writes-per-minute"], perHour: config.github["writes-per-hour"] };
  const engine = await Engine.open({
    url: settings.redisUrl,
    decide,
    effects: EFFECTS,
    redact: redactForLog,
    quota,
    archiveLimit: config.limits.work,
    timers: config.timers,
    log,
  });
  const probot = new Probot({
    appId: credentials.id,
    privateKey: credentials.privateKey,
    baseUrl: apiUrl,
    log,
    // Probot's own retries would repeat writes, and its throttle would hold a worker for up to an hour.
    Octokit: ProbotOctokit.defaults((options: object) => ({
      ...options,
      retry: { enabled: false },
      throttle: { enabled: false },
    })),
  });
  const count = (status?: number) =>
    engine.counters.count("github_requests", status ? `${String(status).charAt(0)}xx` : "none");
  const github = new GitHub(
    await probot.auth(),
    new Transport(apiUrl, engine.rateLimiter, count),
    engine.cache,
    engine.knownRepositories,
  );

  const own = workerDeps ? [...workerDeps.harnesses.keys()] : Object.keys(config.harnesses);
  const harnessNames = async () => [...new Set([...own, ...(await engine.registry.harnesses())])];
  const worker: WorkerContext | undefined = workerDeps && {
    ...workerDeps,
    tags: config.tags,
    concurrency: config.concurrency,
    limits: config.limits,
    mcp: config.mcp,
    allow: config.network.allow,
    signing: config.signing,
    janitor: new Janitor(engine, workerDeps.worktrees, config.limits, log),
  };

  function buildServices({ key, effect, lost }: Claim): Services {
    const deps = { engine: fenced(engine, lost), github, harnessNames };
    const about = {
      repo: key.repo,
      issue: key.number,
      effect: effect.type,
      ...("thread" in effect && { thread: effect.thread }),
    };
    return {
      ...deps,
      log: log.child(about),
      isCommand,
      toolsFor: (claim, workspace) => buildTools(deps, claim, workspace),
    };
  }

  const handler: JobHandler = (claim) => {
    const run = <Type extends EffectType>(type: Type, effect: EffectOf<Type>) =>
      attempt(EFFECTS[type], effect, { services: buildServices(claim), claim, worker });
    return run(claim.effect.type, claim.effect);
  };

  let running: Awaited<ReturnType<typeof startWorker>> | undefined;
  let stopWarming: (() => void) | undefined;
  return {
    github,
    engine,
    harnessNames,
    async start(): Promise<void> {
      engine.queues.work("short", SHORT_CONCURRENCY, handler);
      running = worker && (await startWorker(engine, worker, handler, log));
      stopWarming = worker && keepPoolWarm({ engine, github }, worker);
    },
    /** Asks GitHub what has happened: now, and at each `github.poll` interval, or else each `github.reconcile`. */
    watchForMissedEvents(): Promise<void> {
      const { poll, reconcile } = config.github;
      return engine.repeat([
        { effect: { type: "failed-deliveries" }, every: reconcile },
        { effect: { type: "look-for-events", count: 0, poll }, every: poll ?? reconcile },
        { effect: { type: "maintenance", retentionDays: config.limits["retention-days"] }, every: reconcile },
      ]);
    },
    /** No new work is taken. Agents that are not done in time save their work, which goes on elsewhere or at the next start. */
    async drain(): Promise<void> {
      stopWarming?.();
      await running?.pause();
      await engine.drain(config.limits.drain);
      await running?.leave();
    },
    close: () => engine.close(),
  };
}

export type App = Awaited<ReturnType<typeof openApp>>;
