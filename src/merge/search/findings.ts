import { type FailedTest, isSameTest } from "../../checks/verdict.ts";
import type { Failure, Outcome, Trial } from "./contract.ts";

export type Built = Pick<Trial, "names" | "commit" | "tree">;

/** The tests that a question is about. Undefined for all of the checks. */
export type Tests = FailedTest[] | undefined;

/** `began` and `ended` count the outcomes so far, so a run follows another if it began no earlier than that one ended. */
export interface Run extends Outcome, Pick<Trial, "names" | "only" | "fresh" | "without"> {
  repeat: boolean;
  began: number;
  ended: number;
  /** It comes from the cache, and this search has not run it. */
  cached?: boolean;
}

/** The runs in which a set has failed in a row. */
export interface Streak {
  first: Run;
  last: Run;
  failures: number;
  /** It has failed in two runs, with no flake seen since. */
  repeated: boolean;
}

/** A failure that is confirmed or only likely, with the tests that it explains. */
export interface Blame extends Failure {
  tests?: Tests;
}

export const hasTest = (tests: FailedTest[], test: FailedTest) =>
  tests.some((one) => one.step === test.step && isSameTest(one, test));

/** Whether a run of `only` also runs `tests`. */
export const covers = (only: Tests, tests: Tests) =>
  only === undefined || (tests?.every((test) => hasTest(only, test)) ?? false);

export const holds = (names: string[], set: string[]) => set.every((name) => names.includes(name));

/** Sets are always in merge order. */
export const isSameSet = (one: string[], other: string[]) =>
  one.length === other.length && one.every((name, index) => name === other[index]);

const keys = new WeakMap<string[], string>();

/** The same sets are looked up after every outcome, so their keys are kept. */
function toKey(names: string[]): string {
  const key = keys.get(names) ?? names.join("\0");
  keys.set(names, key);
  return key;
}

/** Whether a run shows that the tests fail. Undefined if it does not tell. */
function showsFailure({ only, passed, failing }: Run, tests: Tests): boolean | undefined {
  if (tests === undefined) return only ? undefined : !passed;
  if (failing?.some((test) => hasTest(tests, test))) return true;
  if (only) return covers(only, tests) ? false : undefined;
  return failing ? undefined : !passed;
}

/** What a search has learnt so far. */
export class Findings {
  flaky = false;
  /** False once a test has given one result among all the others, and another without them. */
  canRunSingly = true;
  trustsCache = true;
  /** How many outcomes have come. */
  clock = 0;
  readonly blames: Blame[] = [];
  /** By tree, the oldest first. */
  readonly runs = new Map<string, Run[]>();
  readonly #sets = new Map<string, Built | null>();
  #lastFlake = 0;

  /** Null if it cannot be merged, and undefined if nobody has tried. */
  getSet = (names: string[]) => this.#sets.get(toKey(names));
  addSet = (names: string[], set: Built | null) => this.#sets.set(toKey(names), set);
  listSets = () => [...this.#sets.values()].filter((set) => set !== null);

  listRuns(names: string[]): Run[] {
    const set = this.getSet(names);
    return (set && this.runs.get(set.tree)) ?? [];
  }

  /** False if a set does not fail these tests, which is no pass: it may lack them, or not merge. Undefined if unknown. */
  fails(names: string[], tests?: Tests): Streak | false | undefined {
    const set = this.getSet(names);
    if (!set) return set === null ? false : undefined;
    const runs = this.runs.get(set.tree)?.filter((run) => showsFailure(run, tests) !== undefined) ?? [];
    const last = runs.at(-1);
    if (!last) return undefined;
    if (!showsFailure(last, tests)) return false;
    const failed = runs
      .slice(runs.findLastIndex((run) => !showsFailure(run, tests)) + 1)
      .filter((run) => run === last || !run.cached);
    // If an outage has just ended, the failures before a flake are as false as that one.
    const recent = failed.filter(({ began }) => began >= this.#lastFlake);
    const failures = recent.reduce((sum, run) => sum + (run.failures ?? 1), 0);
    return {
      first: failed[0] ?? last,
      last,
      failures: failures + Math.sign(failed.length - recent.length),
      repeated: last.repeat && recent.includes(last),
    };
  }

  /** Whether a larger set has passed these tests. Unless one branch fixes another, a failure of this one is a flake. */
  passesWithOthers(names: string[], tests: Tests): boolean {
    return this.listSets().some(
      (set) =>
        set.names.length > names.length && this.fails(set.names, tests) === false && holds(set.names, names),
    );
  }

  recall({ names, tree }: Built, outcome: Outcome): void {
    const { clock } = this;
    const repeat = (outcome.failures ?? 1) > 1;
    this.runs.set(tree, [{ ...outcome, names, repeat, began: clock, ended: clock, cached: true }]);
    if (outcome.flaky) this.flaky = true;
  }

  /** Returns whether the tree has failed and now passes. */
  record({ names, tree, only, repeat, fresh, without }: Trial, began: number, outcome: Outcome): boolean {
    const run = { ...outcome, names, only, repeat, fresh, without, began, ended: ++this.clock };
    const before = this.fails(names, only);
    const failed = showsFailure(run, only);
    if (failed && without !== undefined) this.#forgetPasses();
    const runs = [...(this.runs.get(tree) ?? []), run];
    this.runs.set(tree, runs);

    const isFlake = !failed && before ? !before.last.only === !only : false;
    if (isFlake) {
      this.flaky = true;
      this.#lastFlake = this.clock;
    }
    const whole = runs.findLast((one) => !one.only);
    const partial = runs.findLast((one) => one.only);
    if (whole && partial && showsFailure(whole, partial.only) === !partial.failing?.length)
      this.canRunSingly = false;
    return isFlake;
  }

  /** A comparison has failed. What passed before may not pass now, so it has to run again. */
  #forgetPasses(): void {
    this.trustsCache = false;
    for (const [tree, runs] of this.runs) {
      const last = runs.at(-1);
      if (last && !showsFailure(last, last.only)) this.runs.delete(tree);
    }
  }
}
