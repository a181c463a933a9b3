import type { Task } from "../../engine/queue/task.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { appEffect } from "../effect.ts";
import type { Services } from "../job.ts";
import { expireIssues } from "./expiry.ts";
import { syncInstallations } from "./sync-installations.ts";

const DAY_MS = 24 * 3600_000;
/** A repository with no open thread is reconciled only once in this many rounds, to stay within GitHub's rate limit. */
const IDLE_ROUNDS = 6;

/** Runs at the server's start, and then periodically. */
export async function runMaintenance(
  services: Services,
  task: Task,
  { count, retentionDays }: EffectOf<"maintenance">,
): Promise<void> {
  const { engine } = services;
  for (const { id: repo, installation, lost, pushedAt } of await syncInstallations(services, task)) {
    await expireIssues(engine, repo, (await engine.now()) - retentionDays * DAY_MS);
    if (lost || (count > 0 && (count + repo) % IDLE_ROUNDS > 0 && !(await engine.store.hasOpen(repo))))
      continue;
    await engine.plan(
      { repo, number: REPOSITORY },
      { effect: { type: "reconcile", installation, pushedAt } },
    );
  }
  for (const name of await engine.registry.forgetGone(DAY_MS)) await engine.queues.removeWorker(name);
}

export const maintenanceEffect = appEffect<"maintenance">({
  key: "one per document",
  queue: "short",
  priority: "low",
  tries: 24,
  whileLost: "run",
  run: ({ services, task }, effect) => runMaintenance(services, task, effect),
  giveUp: "silently",
});
