import type { Outcome, SearchRequest } from "../contract.ts";

interface Built {
  commit: string;
  tree: string;
}

export interface TrialDeps extends Pick<SearchRequest, "check" | "cache" | "maxRuns"> {
  /** The base with these branches merged in order. Undefined when they conflict. */
  build(names: string[]): Promise<Built | undefined>;
}

/** Thrown to end a round of the search from any depth. */
export class RoundEnded extends Error {
  constructor(readonly why: "flake" | "out-of-runs" | "base-fails") {
    super(why);
  }
}

/** Runs the check on sets of branches: once for each tree, and a second time only to confirm a failure. */
export class Trials {
  runs = 0;
  flaky = false;
  baseLog: string | undefined;
  readonly passed: (Built & { names: string[] })[] = [];
  /** Unlike the cache, this also keeps what was cut short. */
  readonly #outcomes = new Map<string, Outcome>();
  /** After one flake, no failure is believed until it repeats. */
  #sawFlake = false;

  constructor(private readonly deps: TrialDeps) {}

  async fails(names: string[]): Promise<boolean> {
    return (await this.failure(names)) !== undefined;
  }

  /** The outcome of a set, if it fails. Branches that cannot be merged neither pass nor fail. */
  async failure(names: string[]): Promise<Outcome | undefined> {
    const built = await this.deps.build(names);
    if (built === undefined) return undefined;
    let outcome = await this.#runOnce(names, built);
    if (this.#sawFlake) outcome = await this.#rerunIfFailed(names, built, outcome);
    if (outcome.flaky) this.flaky = true;
    if (outcome.passed) this.passed.push({ names, commit: built.commit, tree: built.tree });
    return outcome.passed ? undefined : outcome;
  }

  /** Reruns a set that has failed, and returns its log. If it passes now, the round relied on a flake and is ended. */
  async confirm(names: string[]): Promise<string> {
    const built = await this.deps.build(names);
    if (built === undefined) throw new Error(`${names.join(", ")} failed, and now cannot be merged.`);
    const outcome = await this.#rerunIfFailed(names, built, await this.#runOnce(names, built));
    if (outcome.passed) throw new RoundEnded("flake");
    return outcome.log;
  }

  async ruleOutBase(): Promise<void> {
    if (!(await this.fails([]))) return;
    this.baseLog = await this.confirm([]);
    throw new RoundEnded("base-fails");
  }

  async #runOnce(names: string[], built: Built): Promise<Outcome> {
    const { cache } = this.deps;
    let outcome = this.#outcomes.get(built.tree) ?? (await cache.get(built.tree));
    if (outcome === undefined) {
      outcome = await this.#run(names, built, false);
      if (!outcome.cutShort) await cache.set(built.tree, outcome);
    }
    this.#outcomes.set(built.tree, outcome);
    return outcome;
  }

  async #rerunIfFailed(names: string[], built: Built, first: Outcome): Promise<Outcome> {
    if (first.passed || first.confirmed) return first;
    const second = await this.#run(names, built, true);
    const outcome = second.passed ? { ...second, flaky: true } : { ...second, confirmed: true };
    this.#outcomes.set(built.tree, outcome);
    if (second.passed) this.flaky = this.#sawFlake = true;
    // A run that was cut short is not cached, and does not confirm a cached failure.
    if (!second.cutShort) {
      await this.deps.cache.set(built.tree, first.cutShort && !second.passed ? second : outcome);
    }
    return outcome;
  }

  async #run(names: string[], { commit, tree }: Built, repeat: boolean): Promise<Outcome> {
    if (this.runs >= this.deps.maxRuns) throw new RoundEnded("out-of-runs");
    this.runs++;
    const { passed, log, cutShort } = await this.deps.check({ commit, tree, names, repeat });
    return cutShort ? { passed: false, log, cutShort } : { passed, log };
  }
}
