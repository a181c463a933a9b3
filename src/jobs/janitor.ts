import type { Logger } from "pino";
import type { Engine } from "../engine/engine.ts";
import { sweepTemporary } from "../sandbox/temporary.ts";
import type { IssueKey } from "../threads/documents.ts";
import { mayDropWorktree, threadOf } from "../threads/state.ts";
import type { Worktrees } from "../worktrees/contract.ts";

const ROUND_EVERY = 10 * 60_000;

/** Removes this worker's worktrees once their threads have settled or lain idle. Their work is saved elsewhere by then. */
export class Janitor {
  private readonly spared = new Set<string>();
  private working = Promise.resolve();

  constructor(
    private readonly engine: Engine,
    private readonly worktrees: Worktrees,
    private readonly idleLimit: number,
    private readonly log: Logger,
  ) {}

  /** Gives the function that stops it. */
  start(): () => Promise<void> {
    const unwatch = this.engine.watch("any", (key) => this.visit(key));
    const unlisten = this.engine.onReconnect(() => this.visit());
    const timer = setInterval(() => this.visit(), Math.min(ROUND_EVERY, this.idleLimit));
    this.visit();
    return async () => {
      unwatch();
      unlisten();
      clearInterval(timer);
      await this.working;
      await this.worktrees.close();
    };
  }

  /** Leaves a worktree alone while `task` uses it. */
  async sparing<Result>(key: IssueKey, name: string, task: () => Promise<Result>): Promise<Result> {
    this.spared.add(`${key.repo}/${name}`);
    try {
      return await task();
    } finally {
      this.spared.delete(`${key.repo}/${name}`);
      this.visit(key);
    }
  }

  private visit(only?: IssueKey): void {
    this.working = this.working
      .then(() => this.clean(only))
      .catch((error: unknown) => this.log.warn({ err: error }, "Could not remove worktrees"));
  }

  private async clean(only?: IssueKey): Promise<void> {
    for (const { repo, thread: name } of await this.worktrees.list(only?.repo)) {
      const number = parseInt(name);
      if (only && only.number !== number) continue;
      // A worktree whose thread is unknown may hold the only copy of its work.
      const thread = threadOf(await this.engine.store.read({ repo, number }), name);
      const over =
        name.endsWith("-ask") || (thread && mayDropWorktree(thread, await this.engine.now(), this.idleLimit));
      if (over && !this.spared.has(`${repo}/${name}`)) await this.worktrees.remove(repo, name);
    }
    if (!only) await Promise.all([this.worktrees.tidy(), sweepTemporary()]);
  }
}
