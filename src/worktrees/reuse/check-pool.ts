import { EventEmitter, once } from "node:events";
import { availableParallelism } from "node:os";
import type { RepoResources } from "../checkout/dirs.ts";
import type { PlacedExtras } from "../checkout/state.ts";
import type { SpareSource } from "../contract.ts";
import { isDiskLow, type Scratch } from "../scratch.ts";
import { findSharedKey } from "../setup/cache-key.ts";
import { isWorthASpare, readRules } from "../setup/spare.ts";
import type { WarmPoolSettings } from "../setup/warm-pool.ts";
import { type Loan, makeLoan, resetLoan } from "./loan.ts";
import { showsEveryChange } from "./unchanged-files.ts";

/** Checks come in bursts, and a checkout can be large. */
const MAX_IDLE_MS = 30 * 60_000;
const CHECK_INTERVAL_MS = 5000;
const MAX_WAIT_MS = 10_000;
/** For each repository. A base that moves can make a new kind each time, and the old one is then of no use. */
const MAX_KINDS = 3;

/** Loans of one kind can stand in for each other. */
const getKind = ({ repo, entry, extras, rules }: Pick<Loan, "repo" | "entry" | "extras" | "rules">) =>
  JSON.stringify([repo, entry, extras, rules]);

const takeFirst = <T>(count: number, values: T[]) => [...new Set(values)].slice(0, count);

/** A loan that should be ready soon. */
interface Expected {
  kind: string;
  isBeingReset?: boolean;
}

/** Lends the files of a base commit to checks, and resets them in between. */
export class CheckPool {
  /** The newest first. */
  #ready: (Loan & { since: number })[] = [];
  readonly #expected = new Set<Expected>();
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
    const plan = await this.#plan(resources, commit, extras, asked);
    if (!plan) return undefined;
    const { source, entry, rules } = plan;
    const kind = getKind({ repo: resources.repo, entry, extras, rules });
    const fits = (loan: Loan) => getKind(loan) === kind;
    while (!this.#ready.some(fits) && this.#isWorthWaiting(kind)) await once(this.#events, "change");
    // At once, or a second borrower that the same event wakes would see a free place.
    const expected = { kind };
    this.#expected.add(expected);
    const ready = this.#ready.find(fits);
    this.#ready = this.#ready.filter((other) => other !== ready);
    const take = async () => {
      const loan = ready ?? (await makeLoan(resources, source, entry, this.#closing.signal));
      if (!loan) return undefined;
      // The cache may have lost the entry meanwhile, and a second `setup` need not make the same files.
      const id = entry && (await resources.setupCache.identify(entry.key).catch(this.#warn));
      if (fits(loan) && id === entry?.id) return loan;
      await this.scratch.release(loan.folder);
      return undefined;
    };
    const loan = await take().catch(this.#warn);
    if (!loan) {
      this.#stopExpecting(expected);
      return undefined;
    }

    // A check that has taken several times as long as a new loan would is no longer worth waiting for.
    const timer = setTimeout(() => this.#stopExpecting(expected), Math.min(4 * loan.cost, MAX_WAIT_MS));
    let returning: Promise<void> | undefined;
    const giveBack = () => {
      clearTimeout(timer);
      this.#expected.delete(expected);
      return (returning ??= this.#takeBack(resources, loan));
    };
    return { loan, giveBack };
  }

  /** Resolves once no files of the repository are kept. None may be on loan. */
  clear(repo: number): Promise<void> {
    return this.#drop((loan) => loan.repo === repo);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    while ([...this.#expected].some(({ isBeingReset }) => isBeingReset)) await once(this.#events, "change");
    await this.#drop(() => true);
  }

  async #plan(resources: RepoResources, commit: string, extras: PlacedExtras, { base, setup }: SpareSource) {
    // With no sandbox, a command could reach the listing. Included files are secrets, and are not kept.
    if (this.settings.maxRepos === 0 || !resources.sandbox.confined || extras.included.length > 0)
      return undefined;
    const key = setup && (await findSharedKey(resources, commit, extras, { ...setup, base }));
    const source = { base, setup: key === undefined ? undefined : setup };
    if (!(await isWorthASpare(resources, source)) || !(await showsEveryChange(this.directory)))
      return undefined;
    const rules = await readRules(resources, commit);
    const id = key && (await resources.setupCache.identify(key));
    // A loan only copies from the cache. A new checkout fills it, and reports a `setup` that fails.
    if (rules !== (await readRules(resources, base)) || (key && !id)) return undefined;
    return { source, rules, entry: key && id ? { key, id } : undefined };
  }

  /** A reset ends sooner than a new loan would. So may one of the others, when they keep every core busy. */
  #isWorthWaiting(kind: string): boolean {
    const expected = [...this.#expected].filter((one) => one.kind === kind);
    return expected.length >= availableParallelism() || expected.some(({ isBeingReset }) => isBeingReset);
  }

  /** No process may be left in the loan. */
  async #takeBack(resources: RepoResources, loan: Loan): Promise<void> {
    const expected = { kind: getKind(loan), isBeingReset: true };
    this.#expected.add(expected);
    if (this.#closing.signal.aborted) await this.scratch.release(loan.folder).catch(this.#warn);
    else {
      const reset = await resetLoan(resources, loan).catch(this.#warn);
      if (reset) this.#ready.unshift({ ...reset, since: Date.now() });
    }
    this.#stopExpecting(expected);
    this.#timer ??= setInterval(() => void this.#trim().catch(this.#warn), CHECK_INTERVAL_MS).unref();
    await this.#trim().catch(this.#warn);
  }

  #stopExpecting(expected: Expected): void {
    this.#expected.delete(expected);
    this.#events.emit("change");
  }

  /** A failure costs only time. */
  readonly #warn = (error: unknown): undefined => {
    if (!this.#closing.signal.aborted) this.settings.log.warn({ err: error }, "Could not reuse a checkout");
    return undefined;
  };

  /** Keeps the loans of the repositories, and of the kinds, that were used last. */
  async #trim(): Promise<void> {
    const { maxRepos, idle, minFreeBytes } = this.settings;
    const isLow = await isDiskLow(this.directory, minFreeBytes);
    const repos = this.#ready.map(({ repo }) => repo);
    const kinds = takeFirst(isLow ? 0 : maxRepos, repos).flatMap((repo) =>
      takeFirst(MAX_KINDS, this.#ready.filter((loan) => loan.repo === repo).map(getKind)),
    );
    const oldest = Date.now() - Math.min(idle, MAX_IDLE_MS);
    await this.#drop((loan) => !kinds.includes(getKind(loan)) || loan.since <= oldest);
  }

  async #drop(isDropped: (loan: Loan & { since: number }) => boolean): Promise<void> {
    const dropped = this.#ready.filter(isDropped);
    this.#ready = this.#ready.filter((loan) => !isDropped(loan));
    if (this.#ready.length === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    for (const { folder } of dropped) await this.scratch.release(folder);
  }
}
