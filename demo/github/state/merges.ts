import type { User } from "./accounts.ts";
import type { MergeMethod } from "./rules.ts";

export interface QueueEntry<Pull> {
  id: number;
  pull: Pull;
  by: User;
}

/** A queued pull request, merged on top of those before it. The queue's checks run on `head`. */
export interface MergeGroup<Pull> {
  entry: QueueEntry<Pull>;
  branch: string;
  base: string;
  parent: string;
  head: string;
}

/** One of GitHub's native stacks. */
export interface Stack<Pull> {
  id: number;
  number: number;
  base: string;
  createdAt: string;
  /** From the bottom up. Merged ones stay. */
  pulls: Pull[];
}

export interface AsyncMerge<Pull> {
  uuid: string;
  pull: Pull;
  options: {
    merge_method: MergeMethod | "default";
    merge_action: "default" | "direct_merge" | "merge_queue";
    expected_head_sha: string;
  };
  /** Absent while it is pending. */
  result?: { status: "merged" | "enqueued" | "failed"; details: { message: string; sha?: string } };
}

/** The merges that a repository has under way. */
export interface RepoMerges<Pull> {
  /** Of all branches, oldest first. */
  queue: QueueEntry<Pull>[];
  mergeGroups: MergeGroup<Pull>[];
  /** Oldest first. One that was dissolved has no pull requests. */
  stacks: Stack<Pull>[];
  asyncMerges: AsyncMerge<Pull>[];
  offers: { stacks: boolean; asyncMerge: boolean };
  /** Each merged pull request as it was just before, and when it was merged. */
  beforeMerge: Map<Pull, { pull: Pull; at: number }>;
  /** For this long after a merge, the App still reads the pull request as open. */
  mergeLagMs: number;
  /** An asynchronous merge starts once this has resolved. */
  asyncMergesHeld?: Promise<void>;
}

export const MERGE_LAG_MS = 100;

export const newRepoMerges = <Pull>(): RepoMerges<Pull> => ({
  queue: [],
  mergeGroups: [],
  stacks: [],
  asyncMerges: [],
  offers: { stacks: true, asyncMerge: true },
  beforeMerge: new Map(),
  mergeLagMs: MERGE_LAG_MS,
});

export const findStack = <Pull extends { number: number }>(repo: RepoMerges<Pull>, { number }: Pull) =>
  repo.stacks.find(({ pulls }) => pulls.some((pull) => pull.number === number));

/** The branch whose rules and workflows apply to a pull request. In a native stack, that is the stack's base. */
export const getTargetBranch = <Pull extends { number: number; base: { ref: string } }>(
  repo: RepoMerges<Pull>,
  pull: Pull,
) => findStack(repo, pull)?.base ?? pull.base.ref;
