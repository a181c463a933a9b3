import type { Logger } from "pino";
import { Probot, ProbotOctokit } from "probot";
import { decide } from "./commands/decide.ts";
import { isCommand } from "./commands/list.ts";
import type { AppCredentials } from "./config/credentials.ts";
import type { ServerConfig } from "./config/server.ts";
import { Engine } from "./engine/engine.ts";
import type { Performer } from "./engine/perform.ts";
import { GitHub } from "./github/client.ts";
import { handleDelivery, skipDelivery, storeWebhook } from "./handlers/deliveries.ts";
import { toolsFor } from "./handlers/tools/list.ts";
import { attempt } from "./jobs/attempt.ts";
import { Janitor } from "./jobs/janitor.ts";
import type { Services, Workshop } from "./jobs/job.ts";
import { performEffect } from "./jobs/list.ts";
import { APP } from "./threads/effects.ts";

const AT_ONCE = { short: 16, pushes: 4, batches: 2, landings: 2 };
const DELIVERY_TRIES = 24;

export interface AppSettings {
  credentials: AppCredentials;
  /** Absent in a process that takes no webhooks. */
  webhookSecret?: string;
  apiUrl: string;
  redisUrl: string;
  config: ServerConfig;
  /** Absent in a process that runs no agents. */
  tools?: Pick<Workshop, "name" | "sandbox" | "worktrees" | "harnesses" | "secrets">;
  log: Logger;
}

/** Wires the engine, GitHub, the handlers and the jobs together. Nothing is taken from the queues until `start`. */
export async function openApp({
  credentials,
  webhookSecret,
  apiUrl,
  redisUrl,
  config,
  tools,
  log,
}: AppSettings) {
  const quota = { perMinute: config.github["writes-per-minute"], perHour: config.github["writes-per-hour"] };
  const engine = await Engine.open({ url: redisUrl, decide, quota, log });
  const probot = new Probot({
    appId: credentials.id,
    privateKey: credentials.privateKey,
    secret: webhookSecret,
    baseUrl: apiUrl,
    log,
    // Probot's own retries would repeat writes, and its throttle would hold a worker for up to an hour.
    Octokit: ProbotOctokit.defaults((options: object) => ({
      ...options,
      retry: { enabled: false },
      throttle: { enabled: false },
    })),
  });
  const github = new GitHub(await probot.auth(), apiUrl, engine.pacer, engine.memos, engine.directory);
  await probot.load((app) => app.onAny((webhook) => storeWebhook(engine, webhook)));

  const own = tools ? [...tools.harnesses.keys()] : Object.keys(config.harnesses);
  const offer = async () => [...new Set([...own, ...(await engine.roster.harnesses())])];
  const reception = { engine, github, offer };
  const workshop = tools && {
    ...tools,
    limits: config.limits,
    mcp: config.mcp,
    allow: config.network.allow,
    signing: config.signing,
    janitor: new Janitor(engine, tools.worktrees, config.limits.idle, log),
  };
  const services: Services = {
    engine,
    github,
    log,
    isCommand,
    offer,
    toolsFor: (task, workplace) => toolsFor(reception, task, workplace),
  };
  const performer: Performer = (task) => {
    if (task.effect.type !== "deliveries") return performEffect(services, task, workshop);
    const policy = { tries: DELIVERY_TRIES, log, giveUp: () => skipDelivery(reception, task) };
    return attempt(task, policy, () => handleDelivery(reception, task));
  };
  const stops: (() => void | Promise<void>)[] = [];

  return {
    probot,
    github,
    engine,
    offer,
    /** Asks GitHub what has changed while no server ran. */
    lookAround: () => engine.plan(APP, { effect: { type: "census" } }),
    async start(): Promise<void> {
      engine.work("short", AT_ONCE.short, performer);
      if (!workshop) return;
      const describe = () => ({
        name: workshop.name,
        harnesses: own,
        concurrency: config.concurrency,
        running: engine.running("runs"),
      });
      const warn = (error: unknown) => log.warn({ err: error }, "Could not announce the worker");
      stops.push(await engine.roster.enlist(describe, warn));
      stops.push(workshop.janitor.start());
      engine.work("runs", config.concurrency, performer);
      engine.work("checks", config.concurrency, performer);
      for (const queue of ["pushes", "batches", "landings"] as const)
        engine.work(queue, AT_ONCE[queue], performer);
    },
    /** Agents are stopped and their work is saved. It goes on when a worker next starts. */
    async drain(): Promise<void> {
      await engine.drain();
      for (const stop of stops) await stop();
    },
    close: () => engine.close(),
  };
}

export type App = Awaited<ReturnType<typeof openApp>>;
