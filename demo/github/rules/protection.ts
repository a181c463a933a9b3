import { getTip } from "../git/refs.ts";
import { isAncestor, listCommitsAhead } from "../git/history.ts";
import type { Pull, Repo } from "../state/state.ts";
import { getTargetBranch } from "../state/merges.ts";
import type { MergeMethod } from "../state/rules.ts";
import type { User } from "../state/accounts.ts";
import { listResults } from "./check-results.ts";
import { explainUnmetChecks, explainUpdateRefusal } from "./commits.ts";
import {
  findViolations,
  formatViolations,
  hasRule,
  isStrict,
  listRules,
  THROUGH_QUEUE,
  VIOLATIONS,
} from "./branch-rules.ts";
import { explainUnmetReviews, hasUnresolved } from "./reviews.ts";

const METHOD_NAMES = { merge: "Merge commits", squash: "Squash merges", rebase: "Rebase merges" };

const METHODS = { MERGE: "merge", SQUASH: "squash", REBASE: "rebase" } as const;

export const QUEUE_ONLY = `${VIOLATIONS}\n\n${THROUGH_QUEUE}\n\n`;

export function findQueueRule(repo: Repo, branch: string, user?: User) {
  const rule = listRules(repo, branch, user).find((each) => each.type === "merge_queue");
  return rule && { method: METHODS[rule.parameters.merge_method], parameters: rule.parameters };
}

/**
 * Why classic protection or a ruleset refuses the merge, in GitHub's words. It does not judge the merge queue. With no
 * `user`, nobody bypasses a rule.
 */
export function explainUnmetRules(
  repo: Repo,
  pull: Pull,
  { user, method }: { user?: User; method?: MergeMethod } = {},
) {
  const base = getTargetBranch(repo, pull);
  const rules = listRules(repo, base, user);
  const head = pull.head.sha;
  const tip = getTip(repo, base) ?? pull.base.sha;
  const notAllowed = method && `${METHOD_NAMES[method]} are not allowed on this repository.`;
  const found = findViolations(rules, (rule) => {
    if (rule.type === "required_linear_history") return method === "merge" && notAllowed;
    if (rule.type === "required_signatures" && method === "rebase")
      return "Base branch requires signed commits. Rebase merges cannot be automatically signed by GitHub.";
    if (rule.type === "conversation_resolution")
      return hasUnresolved(pull) && "All comments must be resolved.";
    if (rule.type === "pull_request") {
      const { allowed_merge_methods: methods, required_review_thread_resolution: resolves } = rule.parameters;
      if (method && methods?.includes(method) === false) return notAllowed;
      if (resolves && hasUnresolved(pull))
        return "A conversation must be resolved before this pull request can be merged.";
      return explainUnmetReviews(repo, pull, rule.parameters);
    }
    // The checks of a head that is behind count as never having run. A merge queue does the updating itself.
    if (isStrict(rule) && !hasRule(rules, "merge_queue") && !isAncestor(repo, tip, head))
      return explainUnmetChecks(repo, [rule], undefined);
    // Even a squash is refused for the head's unsigned commits: GitHub judges its test merge.
    return explainUpdateRefusal(repo, rule, head, () => listCommitsAhead(repo, head, [tip]));
  });
  return formatViolations(found);
}

/** The same for everyone, also for one who could merge regardless. */
export function mergeableState(repo: Repo, pull: Pull) {
  if (!pull.testMerge) return "unknown";
  if (!pull.testMerge.sha) return "dirty";
  if (pull.draft) return "draft";
  const rules = listRules(repo, getTargetBranch(repo, pull));
  if (pull.testMerge.behind && rules.some(isStrict) && !hasRule(rules, "merge_queue")) return "behind";
  if (explainUnmetRules(repo, pull)) return "blocked";
  return listResults(repo, pull.head.sha).every(({ state }) => state === "passed") ? "clean" : "unstable";
}
