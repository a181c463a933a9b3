import { z } from "zod";
import { fetchBranchRules } from "../branches.ts";
import type { Repository } from "../repository.ts";
import { listWritersReviews } from "./reviews.ts";

const METHODS = ["merge", "squash", "rebase"] as const;
export type MergeMethod = (typeof METHODS)[number];

const REVIEW_STATE = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { reviewDecision isInMergeQueue isMergeQueueEnabled } }
}`;
const reviewState = z.object({
  repository: z.object({
    pullRequest: z.object({
      reviewDecision: z.string().nullable(),
      isInMergeQueue: z.boolean(),
      isMergeQueueEnabled: z.boolean(),
    }),
  }),
});

/** How PRs may be merged into a branch. The methods are in the order of GitHub's own button. */
export async function fetchMergePolicy(
  repository: Repository,
  branch: string,
  /** A PR into the branch. Only a PR shows the merge queue of classic branch protection. */
  pull: number,
): Promise<{ methods: MergeMethod[]; queue: boolean }> {
  const { data } = await repository.octokit.rest.repos.get(repository.repoParams);
  const rules = await fetchBranchRules(repository, branch);
  const allowed = {
    merge: data.allow_merge_commit,
    squash: data.allow_squash_merge,
    rebase: data.allow_rebase_merge,
  };
  const forbids = (method: MergeMethod) => (rule: (typeof rules)[number]) =>
    rule.type === "pull_request"
      ? rule.parameters?.allowed_merge_methods?.includes(method) === false
      : rule.type === "required_linear_history" && method === "merge";
  return {
    methods: METHODS.filter((method) => allowed[method] !== false && !rules.some(forbids(method))),
    queue:
      (await fetchReviewState(repository, pull)).isMergeQueueEnabled ||
      rules.some(({ type }) => type === "merge_queue"),
  };
}

export async function fetchReviewState({ octokit, repoParams }: Repository, number: number) {
  const reply = await octokit.graphql(REVIEW_STATE, { ...repoParams, number });
  return reviewState.parse(reply).repository.pullRequest;
}

/** Reviews are read because `reviewDecision` is empty where no review is required. */
export async function isApprovedOrQueued(repository: Repository, number: number): Promise<boolean> {
  if ((await fetchReviewState(repository, number)).isInMergeQueue) return true;
  return (await listWritersReviews(repository, number, "APPROVED")).length > 0;
}
