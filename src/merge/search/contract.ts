import type { TrialResult } from "../../checks/verdict.ts";
import type { Batch, Cache, Comparison } from "../contract.ts";

export interface Outcome extends TrialResult {
  /** Set by the search, for the cache to keep: the failure is a confirmed blame, and this tree passed between its runs. */
  comparedWith?: string;
  /** Set by the search, for the cache to keep: the tree failed once and then passed. */
  flaky?: boolean;
  /** The tree weakens the checks, and passed while writers had accepted these heads. */
  accepted?: string[];
}

export interface Trial {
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
}

/** The same batch and outcomes give the same trials in the same order. An error of `check` passes through. */
export interface SearchRequest extends Batch {
  check(trial: Trial): Promise<Outcome>;
  /** Outcomes by tree, for one command. The search adds passes, and only the failures that a confirmed blame explains. */
  cache: Cache<Outcome>;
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
}
