import type { Logger } from "pino";
import type { CheckoutDirs, RepoResources } from "../checkout/dirs.ts";
import type { Sources, SpareRequest, SpareUpdate, WorktreeRequest } from "../contract.ts";
import { type Extras, withExtras } from "../extras/fetch.ts";
import { KeyedMutex } from "../git/keyed-mutex.ts";
import { isDiskLow, type Scratch } from "../scratch.ts";
import { isUsable, isWorthASpare, makeSpare, moveSpare, type Spare } from "./spare.ts";

/** A spare is made only after this long without a new checkout or a save. */
const QUIET_MS = 1000;
const CHECK_INTERVAL_MS = 5000;

export interface WarmPoolSettings {
  /** The maximum number of repositories with a spare. */
  maxRepos: number;
  /** Milliseconds after which an unused spare is dropped. */
  idle: number;
  /** Bytes that must be free on the disk. */
  minFreeBytes: number;
  log: Pick<Logger, "info" | "warn">;
}

type ReadySpare = Spare & Pick<SpareRequest, "branch" | "setup"> & { since: number };

/** At most one spare worktree for each repository. They are scratch folders, so none outlives this process. */
export class WarmPool {
  /** Both maps have the oldest entry first. */
  readonly #ready = new Map<number, ReadySpare>();
  readonly #wanted = new Map<number, { resources: RepoResources; request: SpareRequest }>();
  readonly #locks = new KeyedMutex();
  readonly #closing = new AbortController();
  #busy = 0;
  #timer?: NodeJS.Timeout;
  #working = Promise.resolve();

  constructor(
    private readonly settings: WarmPoolSettings,
    private readonly directory: string,
    private readonly scratch: Scratch,
    private readonly getResources: (repo: number, sources?: Sources) => Promise<RepoResources>,
  ) {}

  async request(request: SpareRequest): Promise<void> {
    const { maxRepos } = this.settings;
    try {
      const resources = await this.getResources(request.repo, request.sources);
      if (maxRepos === 0 || !(await isWorthASpare(resources, request))) return;
      this.#wanted.delete(request.repo);
      this.#wanted.set(request.repo, { resources, request });
    } catch (error) {
      return this.warn(error);
    }
    for (const repo of [...this.#wanted.keys()].slice(0, -maxRepos)) this.#wanted.delete(repo);
    this.#scheduleCheck(QUIET_MS);
  }

  /** Moves the spare to its branch's tip. That is not a use, so an unused spare still expires. */
  async move({ repo, branch }: Pick<SpareRequest, "repo" | "branch">, update: SpareUpdate): Promise<void> {
    if (this.#ready.get(repo)?.branch !== branch) return;
    try {
      const request = await update();
      if (!request) return;
      const resources = await this.getResources(repo, request.sources);
      const moveToBase = async (spare: ReadySpare, extras?: Extras) => {
        if (spare.branch !== branch || spare.commit === request.base) return;
        const moved = await moveSpare(resources, spare, { ...request, setup: spare.setup }, extras).catch(
          async (error: unknown) => {
            this.#ready.delete(repo);
            await this.scratch.release(spare.folder);
            throw error;
          },
        );
        if (!moved) return;
        this.#ready.set(repo, { ...spare, ...moved });
        this.settings.log.info({ repo, commit: moved.commit }, "A spare worktree has followed its base");
      };
      // Submodules and LFS content are fetched outside the lock, so that no thread waits for that.
      await withExtras(resources, request.base, {}, (extras) =>
        this.#withSpare(repo, (spare) => moveToBase(spare, extras)),
      );
    } catch (error) {
      this.warn(error);
    }
  }

  /** The caller owns the folder from then on. */
  take(dirs: CheckoutDirs, { repo, work, setup }: WorktreeRequest): Promise<Spare | undefined> {
    return this.#withSpare(repo, async (spare) => {
      if (work.head !== work.files || !(await isUsable(spare, dirs, work.head, setup))) return undefined;
      this.#ready.delete(repo);
      return spare;
    });
  }

  /** No spare is started during `task`, or just after it. */
  async pauseDuring<T>(task: () => Promise<T>): Promise<T> {
    this.#busy++;
    try {
      return await task();
    } finally {
      this.#busy--;
      if (this.#wanted.size > 0) this.#scheduleCheck(QUIET_MS);
    }
  }

  /** Resolves once the repository has no spare, and none is being made. */
  async clear(repo: number): Promise<void> {
    this.#wanted.delete(repo);
    await this.#working;
    await this.#drop(repo);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#timer);
    await this.#working;
    for (const repo of this.#ready.keys()) await this.#drop(repo);
  }

  warn(error: unknown): void {
    if (!this.#closing.signal.aborted)
      this.settings.log.warn({ err: error }, "Could not keep a spare worktree ready");
  }

  #scheduleCheck(time: number): void {
    clearTimeout(this.#timer);
    if (this.#closing.signal.aborted) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#working = this.#working.then(() => this.#check());
    }, time).unref();
  }

  async #check(): Promise<void> {
    try {
      const isLow = await isDiskLow(this.directory, this.settings.minFreeBytes);
      if (isLow) this.#wanted.clear();
      for (const [repo, { since }] of this.#ready)
        if (isLow || Date.now() - since >= this.settings.idle) await this.#drop(repo);
      if (this.#busy === 0) await this.#makeNext();
    } catch (error) {
      this.warn(error);
    }
    if (this.#timer || this.#wanted.size + this.#ready.size === 0) return;
    this.#scheduleCheck(this.#wanted.size > 0 ? QUIET_MS : Math.min(CHECK_INTERVAL_MS, this.settings.idle));
  }

  async #makeNext(): Promise<void> {
    const [next] = this.#wanted.values();
    if (!next || this.#closing.signal.aborted) return;
    const { repo, branch, setup } = next.request;
    this.#wanted.delete(repo);
    const { signal } = this.#closing;
    const spare = await makeSpare({ ...next.resources, background: signal }, next.request, signal);
    if (!spare) return;
    await this.#drop(repo);
    this.#ready.set(repo, { ...spare, branch, setup, since: Date.now() });
    for (const oldest of [...this.#ready.keys()].slice(0, -this.settings.maxRepos)) await this.#drop(oldest);
    this.settings.log.info({ repo, commit: spare.commit }, "A spare worktree is ready");
  }

  /** Runs `task` on the repository's spare, if there is one, while nothing else can take, move or drop it. */
  #withSpare<T>(repo: number, task: (spare: ReadySpare) => Promise<T>): Promise<T | undefined> {
    return this.#locks.run(String(repo), async () => {
      const spare = this.#ready.get(repo);
      return spare && task(spare);
    });
  }

  /** The files are erased outside the lock, so that no thread waits for that. */
  async #drop(repo: number): Promise<void> {
    const folder = await this.#withSpare(repo, async (spare) => this.#ready.delete(repo) && spare.folder);
    if (folder) await this.scratch.release(folder);
  }
}
