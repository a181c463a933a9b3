import { EventEmitter, once } from "node:events";
import { availableParallelism } from "node:os";
import { isDeepStrictEqual } from "node:util";
import type { CheckoutDirs, RepoResources } from "../checkout/dirs.ts";
import type { PlacedExtras } from "../checkout/state.ts";
import type { SpareSource } from "../contract.ts";
import { isDiskLow, type Scratch } from "../scratch.ts";
import { findSharedKey } from "../setup/cache-key.ts";
import { canMove, isWorthASpare, makeSpare, type Spare } from "../setup/spare.ts";
import type { WarmPoolSettings } from "../setup/warm-pool.ts";
import { keepUnchangedFiles, listFiles, showsEveryChange } from "./unchanged-files.ts";

/** Checks come in bursts, and a checkout can be large. */
const MAX_IDLE_MS = 30 * 60_000;
const CHECK_INTERVAL_MS = 5000;

/** A spare that one check has at a time. */
export interface Loan extends Spare {
  repo: number;
  /** What it is reset to. */
  source: SpareSource;
  /** The files in the setup cache that it has a copy of. Empty with no `setup`. */
  cacheEntry: string;
}

/**
 * Lends the files of a base commit to checks, and resets them in between. A change's own files are written on top of a
 * loan, so the reset drops them together with all that its commands have touched.
 */
export class CheckPool {
  /** The oldest first. */
  #ready: (Loan & { since: number })[] = [];
  readonly #pending = new Set<{ repo: number; isReset: boolean }>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #closing = new AbortController();
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly settings: WarmPoolSettings,
    private readonly directory: string,
    private readonly scratch: Scratch,
  ) {}

  /** Files that can be moved to `commit`. Undefined if a new checkout must be written instead. */
  async borrow(resources: RepoResources, commit: string, extras: PlacedExtras, asked: SpareSource) {
    const wanted = await this.#plan(resources, commit, extras, asked);
    if (!wanted) return undefined;
    const { repo } = resources;
    const fits = (loan: Loan) =>
      loan.repo === repo && loan.cacheEntry === wanted.cacheEntry && isDeepStrictEqual(loan.extras, extras);
    for (;;) {
      const seen = this.#ready;
      for (const loan of seen.filter(fits).toReversed()) {
        if (!(await canMove(resources, loan.commit, commit)) || !this.#ready.includes(loan)) continue;
        this.#ready = this.#ready.filter((other) => other !== loan);
        return { ...loan, ...wanted };
      }
      if (this.#ready !== seen) continue;
      // A reset ends sooner than a new checkout would, and more than one for each core are not written at once.
      const pending = [...this.#pending].filter((task) => task.repo === repo);
      if (pending.length < availableParallelism() && !pending.some(({ isReset }) => isReset)) break;
      await once(this.#events, "done");
    }
    const made = await this.#during({ repo, isReset: false }, () => this.#make(resources, wanted));
    if (!made || fits(made)) return made;
    await this.scratch.release(made.folder);
    return undefined;
  }

  /** Takes back a loan that became `dirs`. No process may be left in it. */
  async giveBack(dirs: CheckoutDirs, loan: Loan): Promise<void> {
    const { resources } = dirs;
    await this.#during({ repo: loan.repo, isReset: true }, async () => {
      if (this.#closing.signal.aborted) return this.scratch.release(dirs.folder);
      let folder: string | undefined = await keepUnchangedFiles(dirs);
      const reset = await this.#make(resources, loan, (extras) => {
        const kept = folder;
        if (!kept || !isDeepStrictEqual(extras, loan.extras)) return undefined;
        folder = undefined;
        return { folder: kept };
      }).finally(() => folder && this.scratch.release(folder));
      if (reset) this.#ready = [...this.#ready, { ...reset, since: Date.now() }];
      return undefined;
    });
    this.#timer ??= setInterval(
      () => void this.#trim().catch((error) => this.#warn(error)),
      CHECK_INTERVAL_MS,
    ).unref();
    await this.#trim();
  }

  /** Resolves once no files of the repository are kept. None may be on loan. */
  clear(repo: number): Promise<void> {
    return this.#drop((loan) => loan.repo === repo);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    while (this.#pending.size > 0) await once(this.#events, "done");
    await this.#drop(() => true);
  }

  async #plan(resources: RepoResources, commit: string, extras: PlacedExtras, { base, setup }: SpareSource) {
    // With no sandbox, a command could reach the listing. Included files are secrets, and are not kept.
    if (this.settings.maxRepos === 0 || !resources.sandbox.confined || extras.included.length > 0)
      return undefined;
    const key = setup && (await findSharedKey(resources, commit, extras, { ...setup, base }));
    const source = { base, setup: key === undefined ? undefined : setup };
    const cacheEntry = key === undefined ? "" : await resources.setupCache.identify(key);
    const isPossible =
      cacheEntry !== undefined &&
      (await isWorthASpare(resources, source)) &&
      (await canMove(resources, base, commit)) &&
      (await showsEveryChange(this.directory));
    return isPossible ? { source, cacheEntry } : undefined;
  }

  async #make(
    resources: RepoResources,
    { source, cacheEntry }: Pick<Loan, "source" | "cacheEntry">,
    findFiles?: (extras: PlacedExtras) => { folder: string } | undefined,
  ): Promise<Loan | undefined> {
    const options = { findFiles, finish: listFiles };
    const spare = await makeSpare(resources, source, this.#closing.signal, options);
    if (!spare) return undefined;
    // The cache may have lost the entry meanwhile, and a second `setup` need not make the same files.
    const key = spare.setupKey && spare.setupKey + spare.extras.fingerprint;
    if (cacheEntry === (key && (await resources.setupCache.identify(key))))
      return { ...spare, repo: resources.repo, source, cacheEntry };
    await this.scratch.release(spare.folder);
    return undefined;
  }

  /** A failure costs only time. */
  async #during<T>(task: { repo: number; isReset: boolean }, work: () => Promise<T>): Promise<T | undefined> {
    this.#pending.add(task);
    try {
      return await work();
    } catch (error) {
      return this.#warn(error);
    } finally {
      this.#pending.delete(task);
      this.#events.emit("done");
    }
  }

  #warn(error: unknown): undefined {
    if (!this.#closing.signal.aborted) this.settings.log.warn({ err: error }, "Could not reuse a checkout");
    return undefined;
  }

  /** Keeps one for each core, for the repositories that were checked last. */
  async #trim(): Promise<void> {
    const { maxRepos, idle, minFreeBytes } = this.settings;
    const isLow = await isDiskLow(this.directory, minFreeBytes);
    const newest = this.#ready.toReversed();
    const kept = [...new Set(newest.map(({ repo }) => repo))]
      .slice(0, isLow ? 0 : maxRepos)
      .flatMap((repo) => newest.filter((loan) => loan.repo === repo).slice(0, availableParallelism()))
      .filter(({ since }) => Date.now() - since < Math.min(idle, MAX_IDLE_MS));
    await this.#drop((loan) => !kept.some((one) => one === loan));
  }

  async #drop(isDropped: (loan: Loan) => boolean): Promise<void> {
    const dropped = this.#ready.filter(isDropped);
    this.#ready = this.#ready.filter((loan) => !isDropped(loan));
    if (this.#ready.length === 0) this.#timer = void clearInterval(this.#timer);
    for (const { folder } of dropped) await this.scratch.release(folder);
  }
}
