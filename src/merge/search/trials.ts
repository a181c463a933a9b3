import type { Outcome, SearchRequest, Trial } from "./contract.ts";

export type Built = Pick<Trial, "names" | "commit" | "tree">;

export interface TrialDeps extends Pick<SearchRequest, "check" | "onOutcome" | "cache" | "maxRuns"> {
  /** The base with these branches merged in order. Undefined when they conflict. */
  build(names: string[]): Promise<Pick<Built, "commit" | "tree"> | undefined>;
}

/** The latest outcome of a tree. Its `failures` and `cutShort` cover all the runs that have failed in a row. */
export interface Known extends Outcome {
  names: string[];
  failures: number;
  /** It has failed in two runs, with no flake seen since. */
  repeated: boolean;
  /** It comes from the cache, and this search has not run it. */
  cached?: boolean;
}

/** Thrown to end a round of the search from any depth. */
export class RoundEnded extends Error {
  constructor(readonly why: "flake" | "out-of-runs" | "base-fails") {
    super(why);
  }
}

/** Runs the check on sets of branches, and remembers the outcome of each tree. */
export class Trials {
  runs = 0;
  flaky = false;
  baseLog: string | undefined;
  passed: Built[] = [];
  readonly #known = new Map<string, Known>();
  #trustsCache = true;

  constructor(private readonly deps: TrialDeps) {}

  async fails(names: string[]): Promise<boolean> {
    return (await this.failure(names)) !== undefined;
  }

  /** The outcome of a set, if it fails. Branches that cannot be merged neither pass nor fail. */
  async failure(names: string[]): Promise<Outcome | undefined> {
    const built = await this.deps.build(names);
    if (built === undefined) return undefined;
    const set = { names, commit: built.commit, tree: built.tree };
    // After one flake, no failure is believed until it repeats.
    const outcome = await (this.flaky ? this.runTwice(set) : this.runOnce(set));
    if (outcome.passed) this.passed.push(set);
    return outcome.passed ? undefined : outcome;
  }

  /** Builds a set that has been tried, or the start of one. */
  async build(names: string[]): Promise<Built> {
    const built = await this.deps.build(names);
    if (built === undefined) throw new Error(`${names.join(", ")} were tried, and now cannot be merged.`);
    return { names, commit: built.commit, tree: built.tree };
  }

  /** What this search or the cache knows of a set, with no run. */
  async recall({ names, tree }: Built): Promise<Known | undefined> {
    const cached = this.#known.has(tree) || !this.#trustsCache ? undefined : await this.deps.cache.get(tree);
    if (cached && (cached.passed || names.length > 0)) {
      const { failures = 1 } = cached;
      this.#known.set(tree, { ...cached, names, failures, repeated: failures > 1, cached: true });
      if (cached.flaky) this.flaky = true;
    }
    return this.#known.get(tree);
  }

  /** Runs a set, unless its outcome is known. */
  async runOnce(set: Built): Promise<Known> {
    return (await this.recall(set)) ?? this.run(set);
  }

  /** The same, and repeats a failure that has not been repeated. */
  async runTwice(set: Built): Promise<Known> {
    const outcome = await this.runOnce(set);
    return outcome.passed || outcome.weakened || outcome.repeated ? outcome : this.run(set);
  }

  /** Runs a set, whatever is known of it. `without` makes it the comparison for a blame of that branch. */
  async run(set: Built, without?: string): Promise<Known> {
    if (this.runs >= this.deps.maxRuns) throw new RoundEnded("out-of-runs");
    this.runs++;
    const before = this.#known.get(set.tree);
    const repeat = before?.passed === false;
    const fresh = repeat || without !== undefined;
    const trial = { ...set, repeat, fresh, ...(without !== undefined && { without }) };
    const now = await this.deps.check(trial, new AbortController().signal);
    this.deps.onOutcome?.(trial, now);
    const passed = now.passed && !now.cutShort && !now.weakened;
    const earlier = repeat && !before.cached ? before : undefined;
    const outcome = {
      names: set.names,
      passed,
      log: now.log,
      failures: passed ? 0 : (earlier?.failures ?? 0) + (now.failures ?? 1),
      repeated: repeat,
      cutShort: now.cutShort || earlier?.cutShort,
      weakened: now.weakened,
    };
    this.#known.set(set.tree, outcome);
    if (!passed) return outcome;
    if (repeat) this.#doubtFailures();
    this.passed.push(set);
    await this.deps.cache.set(set.tree, {
      passed,
      log: now.log,
      ...(repeat && { flaky: true }),
      ...(now.excused && { excused: true }),
      ...(now.leftToCi && { leftToCi: now.leftToCi }),
    });
    return outcome;
  }

  /** What passed before may not pass now, so it has to run again. */
  forgetPasses(): void {
    this.#trustsCache = false;
    this.passed = [];
    for (const [tree, { passed }] of this.#known) if (passed) this.#known.delete(tree);
  }

  /**
   * Caches a confirmed blame, and the larger sets whose failure it explains. No other failure is cached, since it may
   * have come from an outage.
   */
  async cacheBlame(set: Built, comparedWith: string): Promise<void> {
    for (const [tree, { names, passed, log, failures, cutShort, weakened, cached }] of this.#known) {
      if (passed || cutShort || weakened || cached) continue;
      if (tree === set.tree) await this.deps.cache.set(tree, { passed, log, failures, comparedWith });
      else if (set.names.every((name) => names.includes(name)))
        await this.deps.cache.set(tree, { passed, log, failures });
    }
  }

  /** A tree has failed and then passed. If an outage has just ended, the other failures are as false as that one. */
  #doubtFailures(): void {
    this.flaky = true;
    for (const known of this.#known.values()) {
      known.repeated = false;
      known.failures = Math.min(known.failures, 1);
    }
  }
}
