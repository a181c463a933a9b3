import type { Logger } from "pino";
import type { ServerConfig } from "../config/schema/server.ts";
import type { Engine } from "../engine/engine.ts";
import { endOrphanedLaunches, removeOrphanedTempFolders } from "../sandbox/temporary.ts";
import type { IssueKey } from "../threads/model/documents.ts";
import { getThread, isScratch, mayDropWorktree } from "../threads/model/state.ts";
import type { Worktrees } from "../worktrees/contract.ts";

const CLEANUP_INTERVAL_MS = 10 * 60_000;
const DAY_MS = 24 * 3600_000;
const UNUSED_MIRROR_TTL_MS = 30 * DAY_MS;

/**
 * Removes this worker's worktrees once their threads are settled or idle. Their work is stored in Redis by then. It
 * also prunes the mirrors, and removes unused ones.
 */
export class Janitor {
  private readonly inUse = new Set<string>();
  private cleaning = Promise.resolve();
  private isStopping = false;
  private isFullCleanupQueued = false;

  constructor(
    private readonly engine: Engine,
    private readonly worktrees: Worktrees,
    private readonly limits: Pick<ServerConfig["limits"], "idle" | "retention-days">,
    private readonly log: Logger,
  ) {}

  /** Returns the function that stops it. */
  start(): () => Promise<void> {
    const unwatch = this.engine.watch("any", (key) => this.queueCleanup(key));
    const unlisten = this.engine.onReconnect(() => this.queueCleanup());
    const timer = setInterval(() => this.queueCleanup(), Math.min(CLEANUP_INTERVAL_MS, this.limits.idle));
    this.queueCleanup();
    return async () => {
      this.isStopping = true;
      unwatch();
      unlisten();
      clearInterval(timer);
      await this.cleaning;
      await this.worktrees.close();
    };
  }

  /** Leaves a worktree alone while `use` uses it. */
  async whileInUse<Result>(key: IssueKey, name: string, use: () => Promise<Result>): Promise<Result> {
    this.inUse.add(`${key.repo}/${name}`);
    try {
      return await use();
    } finally {
      this.inUse.delete(`${key.repo}/${name}`);
      this.queueCleanup(key);
    }
  }

  private queueCleanup(only?: IssueKey): void {
    // Pruning can take longer than the interval.
    if (!only && this.isFullCleanupQueued) return;
    this.isFullCleanupQueued ||= !only;
    this.cleaning = this.cleaning
      .then(() => this.clean(only))
      .catch((error: unknown) => this.log.warn({ err: error }, "Could not remove worktrees"));
  }

  private async clean(only?: IssueKey) {
    if (!only) this.isFullCleanupQueued = false;
    const retention = this.limits["retention-days"] * DAY_MS;
    for (const { repo, thread: name } of await this.worktrees.list(only?.repo)) {
      const number = parseInt(name);
      if (only && only.number !== number) continue;
      const thread = getThread(await this.engine.store.read({ repo, number }), name);
      const now = await this.engine.now();
      // A worktree whose thread is unknown may hold the only copy of its work, unless the thread has expired.
      const isUnneeded =
        isScratch(name) ||
        (thread
          ? mayDropWorktree(thread, now, this.limits.idle)
          : await this.engine.knownRepositories.isLostSince(repo, now - retention));
      if (isUnneeded && !this.inUse.has(`${repo}/${name}`)) await this.worktrees.remove(repo, name);
    }
    if (only) return;
    await Promise.all([this.worktrees.cleanUp(), removeOrphanedTempFolders(), endOrphanedLaunches()]);
    for (const mirror of await this.worktrees.listMirrors()) {
      if (this.isStopping) return;
      await this.cleanMirror(mirror).catch((error: unknown) =>
        this.log.warn({ err: error, repo: mirror.repo }, "Could not prune a mirror"),
      );
    }
  }

  private async cleanMirror({ repo, used, pruned }: { repo: number; used: number; pruned: number }) {
    const { idle } = this.limits;
    const isLost = (await this.engine.knownRepositories.get(repo))?.lost !== undefined;
    if (isLost || Date.now() - used >= UNUSED_MIRROR_TTL_MS) await this.worktrees.removeMirror(repo);
    else if (Date.now() - pruned >= idle) await this.worktrees.prune(repo, idle);
  }
}
