import type { Logger } from "pino";
import type { Harness } from "../agents/contract.ts";
import type { Tool } from "../agents/tools/server.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import type { Engine } from "../engine/engine.ts";
import type { Claim } from "../engine/queue/claim.ts";
import type { ToolStore } from "../environment/contract.ts";
import type { GitHub } from "../github/client/client.ts";
import type { WritePriority } from "../github/client/transport.ts";
import { isPermanent } from "../github/errors.ts";
import { observeIssue } from "../github/issues/issues.ts";
import type { Repository } from "../github/repository.ts";
import type { Sandbox } from "../sandbox/contract.ts";
import type { Issue, IssueKey, Thread } from "../threads/model/documents.ts";
import type { HarnessNames, Input, RunWorkspace } from "../threads/model/inputs.ts";
import { getThread, pullsToObserve } from "../threads/model/state.ts";
import { buildWorkerNeeds } from "../threads/model/worker-needs.ts";
import { REPOSITORY, type RepositoryDocument, type RepositoryEvent } from "../threads/repository/decide.ts";
import type { Worktrees } from "../worktrees/contract.ts";

/** A watched thread is also polled, in case a notification is missed. */
const REREAD_MS = 3000;

export interface Services {
  /** Throws on any use once the job's lease is lost. */
  engine: Engine;
  github: GitHub;
  log: Logger;
  isCommand(this: void, comment: string, app: string): boolean;
  harnessNames(this: void): Promise<HarnessNames>;
  toolsFor(this: void, claim: Claim, workspace: RunWorkspace): Tool[];
}

/** What only a worker has. */
export interface WorkerContext extends Pick<
  ServerConfig,
  "tags" | "concurrency" | "limits" | "mcp" | "signing"
> {
  /** Stays the same for as long as the worker's data folder does. */
  name: string;
  directory: string;
  sandbox: Sandbox;
  store: ToolStore;
  worktrees: Worktrees;
  /** Removes the worktrees that are no longer needed. */
  janitor: {
    start(): () => Promise<void>;
    whileInUse<Result>(key: IssueKey, name: string, use: () => Promise<Result>): Promise<Result>;
  };
  harnesses: Map<string, Harness>;
  allow: ServerConfig["network"]["allow"];
  /** The values that must never be pushed. */
  secrets(this: void): Promise<{ name: string; value: string }[]>;
}

/** Why a worker is paused while it drains. */
export const STOPPING = "it is stopping";

/** The result that sends the job to another worker, or undefined if this one has the tags. */
export function redirectIfTagsMissing({ tags }: WorkerContext, needed: string[], harness?: string) {
  return needed.every((tag) => tags.includes(tag))
    ? undefined
    : { wait: 0, needs: buildWorkerNeeds(needed, harness) };
}

/** The result that sends the job to a worker that has the harness. */
export const redirectToHarness = (tags: string[], harness: string) => ({
  wait: 500,
  needs: buildWorkerNeeds(tags, harness),
});

/** The thread cannot go on until a person acts. The message is Markdown, and says what to do. */
export class NeedsHumanError extends Error {
  constructor(
    reason: string,
    readonly options: {
      state?: "failed" | "needs-you";
      cancelPublishing?: boolean;
      isPushBlocked?: boolean;
    } = {},
  ) {
    super(reason);
  }
}

/** For `catch`. It throws any other error again. */
export function ignorePermanent(error: unknown): void {
  if (!isPermanent(error)) throw error;
}

export function ignoreNeedsHuman(error: unknown): void {
  if (!(error instanceof NeedsHumanError)) throw error;
}

/** The cause may be that the App has lost access to the repository. */
export class PushRefusedError extends NeedsHumanError {}

type RepositoryInput<Event = RepositoryEvent> = Event extends unknown ? Omit<Event, "installation"> : never;

/** One try at one effect. */
export class Job {
  /** Of its writes to GitHub. */
  priority: WritePriority = "normal";
  private readonly opened: Partial<Record<WritePriority, Promise<Repository>>> = {};

  constructor(
    readonly services: Services,
    readonly claim: Claim,
    readonly installation: number,
  ) {}

  get engine(): Engine {
    return this.services.engine;
  }

  get log(): Logger {
    return this.services.log;
  }

  /** Its writes have the job's priority, unless another is named. */
  repository({ priority = this.priority } = {}): Promise<Repository> {
    return (this.opened[priority] ??= this.open(priority));
  }

  /**
   * Keeps that many urgent writes for this effect, in place of what it had, until ten minutes after its last one.
   * Returns 0 once they are certain, and else the milliseconds to wait before asking again.
   */
  async setAside(writes: number): Promise<number> {
    return this.engine.rateLimiter.setAside(await this.findInstallation(), writes, this.claim.lease.id);
  }

  private async open(priority: WritePriority): Promise<Repository> {
    const { key, lease, lost } = this.claim;
    const access = { installation: await this.findInstallation(), repo: key.repo, signal: lost };
    return this.services.github.repository({ ...access, priority, owner: lease.id });
  }

  /** After a transfer or a reinstallation, the installation in the documents is out of date. */
  async findInstallation(): Promise<number> {
    return (await this.engine.knownRepositories.get(this.claim.key.repo))?.installation ?? this.installation;
  }

  /** Redis refuses the input if the job's lease is lost. */
  async dispatchTo(key: IssueKey, input: Input, receipt?: string): Promise<Issue | undefined> {
    return this.engine.store.dispatch(key, input, { lease: this.claim.lease, receipt });
  }

  readRepository() {
    return this.engine.repositories.read({ repo: this.claim.key.repo, number: REPOSITORY });
  }

  async dispatchToRepository(event: RepositoryInput, receipt?: string) {
    const input = { ...event, installation: this.installation };
    const key = { repo: this.claim.key.repo, number: REPOSITORY };
    return this.engine.repositories.dispatch(key, input, { lease: this.claim.lease, receipt });
  }

  /** Does `work` with a signal that aborts when the lease is lost or the process stops. */
  async interruptible<Result>(
    work: (signal: AbortSignal, abort: () => void) => Promise<Result>,
  ): Promise<Result> {
    const ended = new AbortController();
    const abort = () => ended.abort();
    for (const signal of [this.claim.lost, this.claim.closing]) {
      if (signal.aborted) abort();
      signal.addEventListener("abort", abort, { signal: ended.signal });
    }
    return work(ended.signal, abort).finally(abort);
  }
}

/** The job of a repository's effect. `document` is as this job last saw it. */
export class RepositoryJob extends Job {
  document?: RepositoryDocument;

  async dispatch(event: RepositoryInput) {
    this.document = await this.dispatchToRepository(event);
  }
}

/** The job of an issue's effect. `issue` is the document as this job last saw it. */
export class IssueJob extends Job {
  constructor(
    services: Services,
    claim: Claim,
    public issue: Issue,
  ) {
    super(services, claim, issue.installation);
  }

  /** The thread that the effect names. Threads are never removed. */
  get thread(): Thread {
    const thread = this.threadIfAny;
    if (!thread) throw new Error(`The effect ${this.claim.effect.type} names no thread of its issue.`);
    return thread;
  }

  get threadIfAny(): Thread | undefined {
    const { effect } = this.claim;
    return "thread" in effect && effect.thread ? getThread(this.issue, effect.thread) : undefined;
  }

  get archive() {
    return this.engine.archive(this.issue.key, this.thread.id, this.claim.lost);
  }

  async dispatch(input: Input) {
    this.issue = (await this.dispatchTo(this.issue.key, input)) ?? this.issue;
  }

  /** Updates the document from GitHub, in case a webhook was missed. */
  async refresh() {
    const repository = await this.repository();
    const { issue, engine } = this;
    const observed = await observeIssue(
      repository,
      issue.key.number,
      pullsToObserve(issue),
      await engine.now(),
    );
    await this.dispatch({ type: "observed", observed });
  }

  /** Like `watchIssue`, for the effect's thread. */
  async watchThread<Result>(
    isWanted: (thread: Thread) => boolean | Promise<boolean>,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const { id } = this.thread;
    return this.watchIssue((issue) => {
      const thread = getThread(issue, id);
      return !thread || isWanted(thread);
    }, work);
  }

  /**
   * Like `interruptible`, but also aborts when `isWanted` returns false. That is called with the current document, at
   * once and after each change.
   */
  async watchIssue<Result>(
    isWanted: (issue: Issue) => boolean | Promise<boolean>,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const { key } = this.claim;
    let checking = Promise.resolve();
    const watched = this.interruptible((signal, abort) => {
      const check = () => {
        checking = checking
          .then(async () => {
            const issue = await this.engine.store.read(key);
            if (!signal.aborted && issue && !(await isWanted(issue))) abort();
          })
          .catch((error: unknown) => this.log.warn({ err: error }, "Could not read an issue's state"));
      };
      const unwatch = this.engine.watch(key, check);
      const timer = setInterval(check, REREAD_MS);
      check();
      return work(signal).finally(() => {
        unwatch();
        clearInterval(timer);
      });
    });
    return watched.finally(() => checking);
  }
}
