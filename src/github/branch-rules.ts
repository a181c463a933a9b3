// What an App can see of a branch's rules without the Administration permission.

import { z } from "zod";
import { fetchBranchRules } from "./branches.ts";
import { hasGraphqlError, ignoreStatus } from "./errors.ts";
import type { Repository } from "./repository.ts";

const CLASSIC_RULE = `query ($owner: String!, $repo: String!, $ref: String!) {
  repository(owner: $owner, name: $repo) { ref(qualifiedName: $ref) { refUpdateRule {
    pattern requiredApprovingReviewCount requiredStatusCheckContexts
    requiresConversationResolution requiresLinearHistory requiresSignatures
  } } }
}`;
const classicRule = z.object({
  pattern: z.string(),
  requiredApprovingReviewCount: z.number().nullable(),
  requiredStatusCheckContexts: z.array(z.unknown()).nullable(),
  requiresConversationResolution: z.boolean(),
  requiresLinearHistory: z.boolean(),
  requiresSignatures: z.boolean(),
});
const classicReply = z.object({
  repository: z.object({ ref: z.object({ refUpdateRule: classicRule.nullable() }).nullable() }),
});

/** The part of classic protection that GitHub enforces on the App, and shows to it. */
export async function fetchClassicRule({ octokit, repoParams }: Repository, branch: string) {
  try {
    const reply = await octokit.graphql(CLASSIC_RULE, { ...repoParams, ref: `refs/heads/${branch}` });
    return classicReply.parse(reply).repository.ref?.refUpdateRule ?? undefined;
  } catch (error) {
    if (hasGraphqlError(["FORBIDDEN"], error)) return undefined;
    throw error;
  }
}

export async function fetchRuleset({ octokit, repoParams }: Repository, id: number | undefined) {
  if (id === undefined) return undefined;
  const request = octokit.rest.repos.getRepoRuleset({ ...repoParams, ruleset_id: id });
  return (await ignoreStatus([403, 404], request))?.data;
}

const GATES = ["pull_request", "required_status_checks", "merge_queue"];
const matchesAll = (pattern: string) => /^(~ALL|[*/]+)$/.test(pattern);
/** The manual advises to exclude Coppice's branches from a rule for all branches. */
const isOwnPattern = (pattern: string) => pattern.startsWith("refs/heads/coppice/");

/**
 * Whether a rule treats the branch as one that work is merged into: it names the branch, or asks for PRs or checks on
 * some branches only. A rule for all branches says nothing about one of them.
 */
export async function isSingledOut(repository: Repository, branch: string): Promise<boolean> {
  const singlesOut = (include: string[], exclude: string[], isGate: boolean) =>
    include.includes(branch) || (isGate && (!exclude.every(isOwnPattern) || !include.some(matchesAll)));

  const classic = await fetchClassicRule(repository, branch);
  const isGate =
    Boolean(classic?.requiredApprovingReviewCount) || Boolean(classic?.requiredStatusCheckContexts?.length);
  if (classic && singlesOut([classic.pattern], [], isGate)) return true;

  const rules = await fetchBranchRules(repository, branch);
  for (const id of new Set(rules.map(({ ruleset_id }) => ruleset_id))) {
    const { include = ["~ALL"], exclude = [] } =
      (await fetchRuleset(repository, id))?.conditions?.ref_name ?? {};
    const names = include.map((pattern) => pattern.replace(/^refs\/heads\//, ""));
    const gates = rules.some(({ ruleset_id, type }) => ruleset_id === id && GATES.includes(type));
    if (singlesOut(names, exclude, gates)) return true;
  }
  return false;
}
