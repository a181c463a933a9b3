import type { FailedTest, TrialResult } from "../../checks/verdict.ts";
import type { Batch, Cache, Comparison, Settlement } from "../contract.ts";

export interface Outcome extends TrialResult {
  /** Set by the search, for the cache to keep: the failure is a confirmed blame, and this tree passed between its runs. */
  comparedWith?: string;
  /** Set by the search, for the cache to keep: the tree failed once and then passed. */
  flaky?: boolean;
  /** Set by the search, for the cache to keep: the confirmed blames that this failing tree holds. */
  blamed?: string[][];
  /** The tree weakens the checks, and passed while writers had accepted these heads. */
  accepted?: string[];
}

export interface Trial {
  /** No two trials of a search share it, and a search that starts again gives the same trial the same key. */
  key?: string;
  commit: string;
  tree: string;
  /** The branches in it. None for the base alone. */
  names: string[];
  /** Whether this tree has failed, and is run again to rule out a flake. */
  repeat: boolean;
  /** It must really run, and nothing remembered of this tree may answer for it. Set for every repeat and comparison. */
  fresh?: boolean;
  /** Set for a comparison: these branches have failed with that one, which is blamed only if they pass without it now. */
  without?: string;
  /** Only these tests need to run. They come from the `failing` of an earlier outcome. */
  only?: FailedTest[];
  /** The base, in a spare slot, so that its results are ready when a trial needs them. Stored results may answer for it. */
  ahead?: boolean;
  /** For a repeat, that of the last outcome. */
  unexplained?: Outcome["unexplained"];
}

/** The same batch, `jobs` and outcomes, in the same order, give the same trials. */
export interface SearchRequest extends Batch {
  /**
   * `signal` aborts when the run no longer matters, and what it then returns or throws is ignored. Any other error
   * aborts all runs, and passes through once they have ended.
   */
  check(trial: Trial, signal: AbortSignal): Promise<Outcome>;
  /** How many trials may run at once, never two of one tree. By default, one. */
  jobs?: number;
  /** Whether the base runs beside the batch, where there is a slot for it. It pays if `check` compares trees with the base. */
  runsBaseAhead?: boolean;
  /** What an earlier try of this search got, in the order in which it came. `check` is not asked for these again. */
  finished?: { key: string; outcome: Outcome }[];
  /** Called for each outcome that the search takes, from `check` or from `finished`. */
  onOutcome?(trial: Trial, outcome: Outcome): void;
  /** Outcomes by tree, for one command. The search adds passes, and only the failures that a confirmed blame explains. */
  cache: Cache<Outcome>;
  /** Every run that starts counts. With 0, the proof has only the conflicts and what the cache knows. */
  maxRuns: number;
  /** Branches known to fail alone. They are reported as failures, and left out with no run. */
  knownFailing?: { name: string; log: string }[];
}

export interface Failure {
  /** A minimal set that fails, with all that its members are stacked on. */
  names: string[];
  /** Its newest member. The search continued without it. */
  leftOut: string;
  log: string;
  /** The set drops tests or changes the checks, as `log` says. It is not known to fail. */
  weakened?: true;
}

/** Each branch is in `passing`, `unverified` or `held`, or is the `leftOut` of a failure. */
export interface Proof extends Comparison {
  /** Proved together as `commit`, in the order of their merges. */
  passing: string[];
  failing: Failure[];
  /** Left out for a conflict with `by` (the base or an older branch), or because it is stacked on `by`, which is left out. */
  held: { name: string; why: "conflict" | "stacked"; by: string }[];
  unverified: string[];
  baseFails: boolean;
  /** What the base printed, when it fails. */
  baseLog?: string;
  flaky: boolean;
  runs: number;
  /** Absent when nothing is proved. */
  commit?: string;
  tree?: string;
  /** What was settled in `tree`. Absent when nothing was. */
  settled?: Settlement[];
}
