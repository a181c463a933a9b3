import type { Outcome, SearchRequest } from "../contract.ts";

export interface Built {
  commit: string;
  tree: string;
}

export interface TrialDeps extends Pick<SearchRequest, "check" | "cache" | "maxRuns"> {
  /** The base with these branches merged in turn. Nothing when they conflict. */
  build(names: string[]): Promise<Built | undefined>;
}

/** Ends a round of the search, from however deep in it. */
export class RoundEnded extends Error {
  constructor(readonly why: "flake" | "out-of-runs" | "base-fails") {
    super(why);
  }
}

/** Runs sets of branches: each tree once, and a second time only to confirm a failure. */
export class Trials {
  runs = 0;
  flaky = false;
  baseLog: string | undefined;
  readonly passed: (Built & { names: string[] })[] = [];
  /** Unlike the cache, this also keeps what was cut short. */
  readonly #outcomes = new Map<string, Outcome>();
  /** After one flake, no failure is believed until it repeats. */
  #wary = false;

  constructor(private readonly oracle: TrialDeps) {}

  async fails(names: string[]): Promise<boolean> {
    return (await this.failure(names)) !== undefined;
  }

  /** The outcome of a set, if it fails. Branches that cannot be merged neither pass nor fail. */
  async failure(names: string[]): Promise<Outcome | undefined> {
    const built = await this.oracle.build(names);
    if (built === undefined) return undefined;
    let outcome = await this.#first(names, built);
    if (this.#wary) outcome = await this.#second(names, built, outcome);
    if (outcome.flaky) this.flaky = true;
    if (outcome.passed) this.passed.push({ names, commit: built.commit, tree: built.tree });
    return outcome.passed ? undefined : outcome;
  }

  /** Gives the log of a set that has failed, once it has failed twice. A flake voids the round's reasoning. */
  async confirm(names: string[]): Promise<string> {
    const built = await this.oracle.build(names);
    if (built === undefined) throw new Error(`${names.join(", ")} failed, and now cannot be merged.`);
    const outcome = await this.#second(names, built, await this.#first(names, built));
    if (outcome.passed) throw new RoundEnded("flake");
    return outcome.log;
  }

  async ruleOutBase(): Promise<void> {
    if (!(await this.fails([]))) return;
    this.baseLog = await this.confirm([]);
    throw new RoundEnded("base-fails");
  }

  async #first(names: string[], built: Built): Promise<Outcome> {
    const { cache } = this.oracle;
    let outcome = this.#outcomes.get(built.tree) ?? (await cache.get(built.tree));
    if (outcome === undefined) {
      outcome = await this.#run(names, built, false);
      if (!outcome.cutShort) await cache.set(built.tree, outcome);
    }
    this.#outcomes.set(built.tree, outcome);
    return outcome;
  }

  async #second(names: string[], built: Built, first: Outcome): Promise<Outcome> {
    if (first.passed || first.confirmed) return first;
    const second = await this.#run(names, built, true);
    const outcome = second.passed ? { ...second, flaky: true } : { ...second, confirmed: true };
    this.#outcomes.set(built.tree, outcome);
    if (second.passed) this.flaky = this.#wary = true;
    // To a later search, a run that was cut short never happened.
    if (!second.cutShort) {
      await this.oracle.cache.set(built.tree, first.cutShort && !second.passed ? second : outcome);
    }
    return outcome;
  }

  async #run(names: string[], { commit, tree }: Built, repeat: boolean): Promise<Outcome> {
    if (this.runs >= this.oracle.maxRuns) throw new RoundEnded("out-of-runs");
    this.runs++;
    const { passed, log, cutShort } = await this.oracle.check({ commit, tree, names, repeat });
    return cutShort ? { passed: false, log, cutShort } : { passed, log };
  }
}
