import type { TrialResult } from "../checks/verdict.ts";
import type { Author, Mirror, TreeMerge } from "../worktrees/contract.ts";

export interface Branch {
  name: string;
  commit: string;
  /** The branch that it is stacked on. A branch that contains another's tip is stacked on that one too. */
  on?: string;
}

/** Branches to be merged into one base, oldest first. All commits are in the mirror. */
export interface Batch {
  mirror: Mirror;
  base: Branch;
  branches: Branch[];
  author: Author;
  /** With these, a comparison merges only what has moved since an earlier one. */
  comparisonCache?: { branches: Cache<BranchOnBase>; pairs: Cache<string[]> };
}

/** A branch as it merges into the base, after all that it is stacked on. */
export interface BranchOnBase {
  /** Only the mirror that made it has it. */
  commit: string;
  /** Its conflicts with the base, and with newer commits of the branches below it. */
  conflicts: Pair[];
  /** Files that are in conflict already, which no pair is blamed for. */
  conflicted: string[];
  /** The files that it changes, beyond those that it is stacked on. */
  changed: string[];
  /** `changed`, all other files that differ from the base's, and the folders that are gone. */
  touched: string[];
}

/** Two branches, or the base and a branch, with the older first. */
export interface Pair {
  between: [string, string];
  files: string[];
}

export interface Comparison {
  conflicts: Pair[];
  /** Branches that merge cleanly and change the same files, where neither is stacked on the other. */
  overlaps: Pair[];
}

/** One `--no-ff` merge for each branch, dependencies first. */
export type CombineResult =
  | {
      kind: "combined";
      commit: string;
      tree: string;
      steps: { name: string; commit: string; tree: string }[];
    }
  | { kind: "conflict"; name: string; files: string[] };

export interface Outcome extends TrialResult {
  /** Set by the search, for the cache to keep: the failure is a confirmed blame, and this tree passed between its runs. */
  comparedWith?: string;
  /** Set by the search, for the cache to keep: the tree failed once and then passed. */
  flaky?: boolean;
  /** The tree weakens the checks, and passed while writers had accepted these heads. */
  accepted?: string[];
}

export interface Cache<Value = Outcome> {
  get(key: string): Promise<Value | undefined>;
  set(key: string, value: Value): Promise<void>;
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
  cache: Cache;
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

/** How to resolve conflicts with no agent: in one path, or in all. A later choice wins. */
export interface ConflictChoice {
  side: "ours" | "theirs" | "both";
  path?: string;
}

export interface UpdateRequest {
  mirror: Mirror;
  ours: string;
  theirs: string;
  /** The old tip of the branch that `ours` is stacked on. Its changes count as part of `theirs`, even after a squash. */
  oldTip?: string;
  choices?: ConflictChoice[];
  message: string;
  author: Author;
}

export type UpdateResult =
  /** A merge commit of `ours` and `theirs`, or `ours` itself when it already contains `theirs`. */
  | { kind: "merged"; commit: string }
  /** `marked` is a private commit on top of `ours` alone, with the merged files and their conflict markers. */
  | {
      kind: "conflicts";
      marked: string;
      files: { path: string; hunks: string }[];
      /** The stages that git's index has for those files. */
      versions: TreeMerge["versions"];
    };
