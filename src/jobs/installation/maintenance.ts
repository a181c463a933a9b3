import type { Engine } from "../../engine/engine.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { isSettled } from "../../threads/model/state.ts";
import { DAY_MS } from "../../threads/model/usage.ts";
import { appEffect } from "../effect.ts";

const MAX_EXPIRED_AT_ONCE = 500;

/**
 * Deletes the documents that last changed before `time`, unless a thread is not settled, a PR is open or a worktree has
 * unsaved work. Threads cannot settle without access, so if access was lost before `time`, all documents are deleted.
 */
async function expireIssues(engine: Engine, repo: number, time: number, isLost: boolean) {
  const isOver = (one: Thread) =>
    isSettled(one) && one.touchedAt < time && one.pull?.state !== "open" && !one.worktree.unsaved;
  const numbers = await engine.store.changedBefore(repo, isLost ? Infinity : time, { withOpen: isLost });
  for (const number of numbers.slice(0, MAX_EXPIRED_AT_ONCE)) {
    const key = { repo, number };
    await engine.store.remove(key, ({ threads, observed, addedToBatch }) => {
      const isInBatch = observed.open && addedToBatch?.some(({ pull }) => pull === number);
      // It may have changed since it was listed.
      const isInUse = isInBatch || observed.at >= time || !threads.every(isOver);
      if (isInUse && !isLost) return undefined;
      const archived = threads.flatMap(({ id, runs }) =>
        engine.archive(key, id).keys(runs.map((run) => run.number)),
      );
      return [...archived, engine.ledger.getKey(key)];
    });
  }
}

/** Runs at the server's start, and then periodically. */
export async function runMaintenance(engine: Engine, retentionDays: number): Promise<void> {
  for (const { id } of await engine.knownRepositories.all()) {
    const time = (await engine.now()) - retentionDays * DAY_MS;
    const isLost = await engine.knownRepositories.isLostSince(id, time);
    await expireIssues(engine, id, time, isLost);
    if (isLost) await engine.batchInputs.remove(id);
  }
  for (const name of await engine.registry.forgetGone(DAY_MS)) await engine.queues.removeWorker(name);
}

export const maintenanceEffect = appEffect<"maintenance">({
  key: "one per document",
  queue: "short",
  priority: "low",
  tries: 24,
  withoutAccess: "run",
  run: ({ services }, { retentionDays }) => runMaintenance(services.engine, retentionDays),
  giveUp: "silently",
});
