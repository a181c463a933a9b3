import { z } from "zod";
import { fetchClassicRule, fetchRuleset } from "../branch-rules.ts";
import { fetchBranchRules } from "../branches.ts";
import type { Repository } from "../repository.ts";

const METHODS = ["merge", "squash", "rebase"] as const;
export type MergeMethod = (typeof METHODS)[number];

const REVIEW_STATE = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { reviewDecision mergeStateStatus isInMergeQueue isMergeQueueEnabled } }
}`;
const reviewState = z.object({
  repository: z.object({
    pullRequest: z.object({
      reviewDecision: z.string().nullable(),
      mergeStateStatus: z.string(),
      isInMergeQueue: z.boolean(),
      isMergeQueueEnabled: z.boolean(),
    }),
  }),
});

/** How PRs may be merged into a branch, by the repository's settings, classic protection and rulesets together. */
export async function fetchMergePolicy(
  repository: Repository,
  branch: string,
  /** A PR into the branch. Only a PR shows the merge queue of classic branch protection. */
  pull: number,
) {
  const { data } = await repository.octokit.rest.repos.get(repository.repoParams);
  const classic = await fetchClassicRule(repository, branch);
  const rules = await fetchBranchRules(repository, branch);
  const has = (type: string) => rules.some((rule) => rule.type === type);
  /** Whether it is certain that the App may not bypass one of these rules. */
  async function binds(some: typeof rules) {
    for (const { ruleset_id: id } of some)
      if ((await fetchRuleset(repository, id))?.current_user_can_bypass === "never") return true;
    return false;
  }

  const reviews = rules.flatMap((rule) => (rule.type === "pull_request" && rule.parameters) || []);
  const counts = [
    ...reviews.map((rule) => rule.required_approving_review_count),
    ...(classic?.requiredApprovingReviewCount ? [classic.requiredApprovingReviewCount] : []),
  ];
  const signatures =
    classic?.requiresSignatures === true ||
    (await binds(rules.filter(({ type }) => type === "required_signatures")));
  const allowed = {
    merge:
      data.allow_merge_commit !== false && !classic?.requiresLinearHistory && !has("required_linear_history"),
    squash: data.allow_squash_merge !== false,
    // GitHub cannot sign the commits that it rebases.
    rebase: data.allow_rebase_merge !== false && !signatures,
  };
  const isStrict = (rule: (typeof rules)[number]) =>
    rule.type === "required_status_checks" &&
    rule.parameters?.strict_required_status_checks_policy === true &&
    rule.parameters.required_status_checks.length > 0;
  return {
    /** In the order of GitHub's own button. */
    methods: METHODS.filter(
      (method) =>
        allowed[method] && reviews.every((rule) => rule.allowed_merge_methods?.includes(method) !== false),
    ),
    queue: has("merge_queue") || (await fetchReviewState(repository, pull)).isMergeQueueEnabled,
    signatures,
    approvals: counts.length > 0 ? Math.max(...counts) : undefined,
    conversations:
      classic?.requiresConversationResolution === true ||
      reviews.some((rule) => rule.required_review_thread_resolution),
    // Classic protection has the rest too, but does not show it.
    lastPushApproval: reviews.some((rule) => rule.require_last_push_approval),
    restricted: await binds(rules.filter(({ type }) => type === "update")),
    strict: await binds(rules.filter(isStrict)),
    // So wherever classic protection asks for reviews, a push may void them.
    voidsApprovals:
      typeof classic?.requiredApprovingReviewCount === "number" ||
      reviews.some((rule) => rule.dismiss_stale_reviews_on_push || rule.require_last_push_approval),
  };
}

export async function fetchReviewState({ octokit, repoParams }: Repository, number: number) {
  const reply = await octokit.graphql(REVIEW_STATE, { ...repoParams, number });
  return reviewState.parse(reply).repository.pullRequest;
}
