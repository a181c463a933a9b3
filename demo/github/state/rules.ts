export type MergeMethod = "merge" | "squash" | "rebase";

export interface Protection {
  contexts: string[];
  strict: boolean;
  enforceAdmins: boolean;
  /** Absent where changes need no pull request. Zero asks for one, but for no approval. */
  approvals?: number;
}

/** A ruleset with one `merge_queue` rule. */
interface QueueRule {
  rulesetId: number;
  /** Full names of refs, or `~DEFAULT_BRANCH`. */
  include: string[];
  method: MergeMethod;
  parameters: object;
}

/** What a repository asks of pushes and merges. */
export interface RepoRules {
  allows: Record<MergeMethod, boolean>;
  protections: Map<string, Protection>;
  queueRules: QueueRule[];
}

export const newRepoRules = (): RepoRules => ({
  allows: { merge: true, squash: true, rebase: true },
  protections: new Map(),
  queueRules: [],
});
