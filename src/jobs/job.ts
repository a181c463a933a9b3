import type { Logger } from "pino";
import type { Harness } from "../agents/contract.ts";
import type { ServerConfig } from "../config/server.ts";
import type { Engine } from "../engine/engine.ts";
import type { Task } from "../engine/perform.ts";
import type { GitHub, Repository } from "../github/client.ts";
import { observe } from "../github/issues.ts";
import type { Sandbox } from "../sandbox/contract.ts";
import type { Issue, Thread } from "../threads/documents.ts";
import type { Input } from "../threads/inputs.ts";
import { pullsToObserve, threadOf } from "../threads/state.ts";
import type { Worktrees } from "../worktrees/contract.ts";
import type { Janitor } from "./janitor.ts";

/** A change is also found without pub/sub, this much later. */
const REREAD = 3000;

export interface Services {
  engine: Engine;
  github: GitHub;
  log: Logger;
  isCommand(this: void, comment: string): boolean;
}

/** What only a worker has. */
export interface Workshop {
  sandbox: Sandbox;
  worktrees: Worktrees;
  janitor: Janitor;
  harnesses: Map<string, Harness>;
  limits: ServerConfig["limits"];
}

/** The thread cannot go on until a person acts. The message is Markdown, and says what to do. */
export class Stuck extends Error {
  constructor(
    reason: string,
    readonly options: { state?: "failed" | "needs-you"; dropDelivery?: boolean; dropFresh?: boolean } = {},
  ) {
    super(reason);
  }
}

/** One try at one effect. `issue` is the document as this job last saw it. */
export class Job {
  private opened?: Promise<Repository>;

  constructor(
    readonly services: Services,
    readonly task: Task,
    public issue: Issue,
  ) {}

  get engine(): Engine {
    return this.services.engine;
  }

  /** The thread that the effect names. Threads are never removed. */
  get thread(): Thread {
    const { effect } = this.task;
    const thread = "thread" in effect ? threadOf(this.issue, effect.thread) : undefined;
    if (!thread) throw new Error(`The effect ${effect.type} names no thread of its issue.`);
    return thread;
  }

  repository({ progress = false } = {}): Promise<Repository> {
    const access = {
      installation: this.issue.installation,
      repo: this.issue.key.repo,
      signal: this.task.lost,
    };
    if (progress) return this.services.github.repository({ ...access, progress });
    return (this.opened ??= this.services.github.repository(access));
  }

  async dispatch(input: Input): Promise<void> {
    this.issue =
      (await this.engine.store.dispatch(this.issue.key, input, { lease: this.task.lease })) ?? this.issue;
  }

  /** Asks GitHub, since a webhook that would have settled the thread may have been missed. */
  async refresh(): Promise<void> {
    const repository = await this.repository();
    const seen = await observe(
      repository,
      this.issue.key.number,
      pullsToObserve(this.issue),
      await this.engine.now(),
    );
    await this.dispatch({ type: "observed", seen });
  }

  /**
   * Does `work` with a signal that aborts when the lease is lost, when the process stops, or when `wanted`
   * says no. That is asked about the thread as it is now, at once and after each change.
   */
  async watching<Result>(
    wanted: (thread: Thread) => boolean | Promise<boolean>,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const { lost, closing, key } = this.task;
    const { id } = this.thread;
    const ended = new AbortController();
    const abort = () => ended.abort();
    let looking = Promise.resolve();
    const look = () => {
      looking = looking
        .then(async () => {
          const thread = threadOf(await this.engine.store.read(key), id);
          if (!ended.signal.aborted && thread && !(await wanted(thread))) abort();
        })
        .catch((error: unknown) => this.services.log.warn({ err: error }, "Could not read a thread's state"));
    };
    const unwatch = this.engine.watch(key, look);
    const timer = setInterval(look, REREAD);
    for (const signal of [lost, closing]) {
      if (signal.aborted) abort();
      signal.addEventListener("abort", abort, { signal: ended.signal });
    }
    look();
    try {
      return await work(ended.signal);
    } finally {
      unwatch();
      clearInterval(timer);
      abort();
      await looking;
    }
  }
}
