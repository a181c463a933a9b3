import { getTip } from "../../git/refs.ts";
import {
  findProtection,
  hasRule,
  listRequiredChecks,
  listReviewRules,
  listRules,
} from "../../rules/branch-rules.ts";
import type { Repo } from "../../state/state.ts";
import type { User } from "../../state/accounts.ts";

/** What classic protection enforces on the viewer. Rulesets do not show here. */
function refUpdateRule(repo: Repo, branch: string, viewer: User) {
  const rules = listRules(repo, branch, viewer).filter(({ ruleset }) => !ruleset);
  const protection = findProtection(repo, branch);
  if (!protection) return null;
  return {
    pattern: protection.pattern,
    requiredApprovingReviewCount: listReviewRules(rules)[0]?.required_approving_review_count,
    requiredStatusCheckContexts: listRequiredChecks(rules).map(({ context }) => context),
    requiresConversationResolution: hasRule(rules, "conversation_resolution"),
    requiresLinearHistory: hasRule(rules, "required_linear_history"),
    requiresSignatures: hasRule(rules, "required_signatures"),
  };
}

export function refNode(repo: Repo, qualifiedName: string, viewer: User) {
  const name = qualifiedName.replace(/^refs\/heads\//, "");
  return getTip(repo, name) ? { name, refUpdateRule: refUpdateRule(repo, name, viewer) } : null;
}
