import type { User } from "./accounts.ts";

export interface QueueEntry<Pull> {
  id: number;
  pull: Pull;
  by: User;
}

/** The merges that a repository has under way. */
export interface RepoMerges<Pull> {
  /** Of all branches, oldest first. */
  queue: QueueEntry<Pull>[];
}

export const newRepoMerges = <Pull>(): RepoMerges<Pull> => ({ queue: [] });
