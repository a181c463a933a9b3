import type { Settlement } from "../text/settled.ts";
import type { Author, Mirror, TreeMerge } from "../worktrees/contract.ts";

export type { Settlement };

export interface Branch {
  name: string;
  commit: string;
  /** The branch that it is stacked on. A branch that contains another's tip is stacked on that one too. */
  on?: string;
}

/** The versions of a lockfile in conflict. `older` is the base's or the older branch's, whichever side is "ours". */
export interface LockConflict {
  path: string;
  /** Absent when both sides added the file. */
  ancestor?: Buffer;
  older: Buffer;
  newer: Buffer;
}

export interface LockRequest {
  /** The merged files, with every other conflict settled, and the `older` version of each lockfile in conflict. */
  tree: string;
  /** A private commit with that tree. */
  commit: string;
  lockfiles: LockConflict[];
}

/** Makes lockfiles again with their package managers. */
export interface Locker {
  /** By the name alone. A comparison takes this on trust, since it cannot run a package manager for each pair. */
  canLock(path: string): boolean;
  /** The new content of every one of the lockfiles, by path. Undefined declines, and the conflict is then real. */
  lock(request: LockRequest): Promise<Map<string, Buffer> | undefined>;
}

/** Turns on the settling of conflicts that need no agent. Without a `locker`, a lockfile's conflict is real. */
export interface Settling {
  locker?: Locker;
}

/** Branches to be merged into one base, oldest first. All commits are in the mirror. */
export interface Batch {
  mirror: Mirror;
  base: Branch;
  branches: Branch[];
  author: Author;
  settle?: Settling;
  /** With these, a comparison merges only what has moved since an earlier one. */
  comparisonCache?: { branches: Cache<BranchOnBase>; pairs: Cache<Conflicts> };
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

/** The files that git cannot merge, by whether they need an agent. */
export interface Conflicts {
  real: string[];
  settled: Settlement[];
}

/** Two branches, or the base and a branch, with the older first. */
export interface Pair {
  between: [string, string];
  files: string[];
  /** Of a conflict, if the batch settles: all of its files need no agent, so it holds nobody back. */
  mechanical?: boolean;
  /** Of a conflict, if the batch settles: those of `files` that need no agent. */
  settled?: Settlement[];
}

export interface Comparison {
  conflicts: Pair[];
  /** Branches with no real conflict that change the same files, where neither is stacked on the other. Changelogs and lockfiles do not count. */
  overlaps: Pair[];
}

/** One `--no-ff` merge for each branch, dependencies first. */
export type CombineResult =
  | {
      kind: "combined";
      commit: string;
      tree: string;
      /** `settled` is empty only if a plain merge, as GitHub makes it, gives that tree. */
      steps: { name: string; commit: string; tree: string; settled: Settlement[] }[];
    }
  | { kind: "conflict"; name: string; files: string[] };

export interface Cache<Value> {
  get(key: string): Promise<Value | undefined>;
  set(key: string, value: Value): Promise<void>;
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
  /** For the files that no choice names. The lines of `theirs` come first. `base` is the commit whose .gitattributes count. */
  settle?: Settling & { base: string };
  message: string;
  author: Author;
}

export type UpdateResult =
  /** A merge commit of `ours` and `theirs`, or `ours` itself when it already contains `theirs`. */
  | { kind: "merged"; commit: string; settled: Settlement[] }
  /** `marked` is a private commit on top of `ours` alone, with the merged files and their conflict markers. */
  | {
      kind: "conflicts";
      marked: string;
      files: { path: string; hunks: string }[];
      /** The stages that git's index has for those files. */
      versions: TreeMerge["versions"];
      settled: Settlement[];
    };
