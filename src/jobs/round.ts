import type { Task } from "../engine/perform.ts";
import type { EffectOf } from "../threads/effects.ts";
import { REPOSITORY } from "../threads/repositories.ts";
import { isSettled } from "../threads/state.ts";
import { takeCensus } from "./census.ts";
import type { Services } from "./job.ts";

const DAY = 24 * 3600_000;
/** A repository with no open thread is reconciled in one round of this many, so that a thousand stay within the quota. */
const IDLE_ROUNDS = 6;
const EXPIRED_AT_ONCE = 500;

/** What the server does at its start and now and then. */
export async function round(
  services: Services,
  task: Task,
  { count, retentionDays }: EffectOf<"round">,
): Promise<void> {
  const { engine } = services;
  for (const { id: repo, installation, lost, pushedAt } of await takeCensus(services, task)) {
    await expire(services, repo, (await engine.now()) - retentionDays * DAY);
    if (lost || (count > 0 && (count + repo) % IDLE_ROUNDS > 0 && !(await engine.store.hasOpen(repo))))
      continue;
    await engine.plan(
      { repo, number: REPOSITORY },
      { effect: { type: "reconcile", installation, pushedAt } },
    );
  }
  await engine.roster.forgetGone(DAY);
}

/** Forgets the issues that have been settled since before `time`, unless a PR is open or a worktree holds the only copy. */
async function expire({ engine }: Services, repo: number, time: number): Promise<void> {
  for (const number of await engine.board.changedBefore(repo, "settled", time, EXPIRED_AT_ONCE)) {
    const key = { repo, number };
    await engine.store.remove(key, ({ threads }) => {
      const isOver = threads.every(
        (one) => isSettled(one) && one.touchedAt < time && one.pull?.state !== "open" && !one.unsaved,
      );
      if (!isOver) return undefined;
      const archived = threads.flatMap(({ id, runs }) =>
        engine.archive(key, id).keys(runs.map((run) => run.number)),
      );
      return [...archived, engine.ledger.keyOf(key)];
    });
  }
}
