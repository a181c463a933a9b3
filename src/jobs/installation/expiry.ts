import type { Engine } from "../../engine/engine.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { isSettled } from "../../threads/model/state.ts";
import { SECTIONS } from "../../threads/views/summaries.ts";

const MAX_EXPIRED_AT_ONCE = 500;

/**
 * Deletes the issues that settled before `time`, unless a PR is open or a worktree has unsaved work. Threads cannot
 * settle without access to the repository, so if access was lost before `time`, all its issues are deleted.
 */
export async function expireIssues(engine: Engine, repo: number, time: number): Promise<void> {
  const isLost = await engine.directory.isLostSince(repo, time);
  const isOver = (one: Thread) =>
    isLost || (isSettled(one) && one.touchedAt < time && one.pull?.state !== "open" && !one.worktree.unsaved);
  const before = isLost ? await engine.now() : time;
  for (const section of isLost ? SECTIONS : (["settled"] as const)) {
    for (const number of await engine.dashboard.changedBefore(repo, section, before, MAX_EXPIRED_AT_ONCE)) {
      const key = { repo, number };
      await engine.store.remove(key, ({ threads }) => {
        if (!threads.every(isOver)) return undefined;
        const archived = threads.flatMap(({ id, runs }) =>
          engine.archive(key, id).keys(runs.map((run) => run.number)),
        );
        return [...archived, engine.ledger.getKey(key)];
      });
    }
  }
}
