// The rules that judge commits in the same way, whether they come by a push or by a merge.

import { isSigned, readCommits } from "../git/commits.ts";
import type { Repo } from "../state/state.ts";
import type { Rule } from "../state/rules.ts";
import { listResults } from "./check-results.ts";
import { type BranchRule, listRequiredChecks } from "./branch-rules.ts";

/** With no `sha`, no check has run. */
export function explainUnmetChecks(repo: Repo, rules: Rule[], sha: string | undefined) {
  const required = listRequiredChecks(rules);
  const results = sha ? listResults(repo, sha) : [];
  const unmet = required.flatMap(({ context: name, integration_id: app }) => {
    const named = results.filter((result) => result.name === name);
    if (named.length === 0) return { name, state: "expected" };
    const runs = repo.checkRuns.filter((run) => run.suite.sha === sha && run.name === name);
    const isForeign = app !== undefined && runs.length > 0 && runs.every(({ suite }) => suite.app.id !== app);
    return isForeign ? { name, state: "expected" } : (named.find(({ state }) => state !== "passed") ?? []);
  });
  const [first] = unmet;
  if (!first) return undefined;
  if (unmet.length === 1) return `Required status check "${first.name}" is ${first.state}.`;
  const alike = unmet.every(({ state }) => state === first.state);
  const summary = alike ? `are ${first.state}` : "have not succeeded";
  return `${unmet.length} of ${required.length} required status checks ${summary}.`;
}

/** Why a rule keeps the branch from taking `commits`, of which `head` is the newest. */
export function explainUpdateRefusal(repo: Repo, rule: BranchRule, head: string, commits: () => string[]) {
  if (rule.type === "update") return "Cannot update this protected ref.";
  if (rule.type === "lock") return "Cannot change this locked branch";
  if (rule.type === "restrictions") return "You're not authorized to push to this branch.";
  if (rule.type === "required_status_checks") return explainUnmetChecks(repo, [rule], head);
  if (rule.type === "required_signatures")
    return !readCommits(repo, commits()).every(isSigned) && "Commits must have verified signatures.";
  if (rule.type !== "required_deployments") return undefined;
  const missing = rule.parameters.required_deployment_environments.filter(
    (name) => !repo.deployments.some(({ sha, environment }) => sha === head && environment === name),
  );
  const plural = missing.length > 1 ? "s" : "";
  return missing.length > 0 && `Missing successful active ${missing.join(" and ")} deployment${plural}.`;
}
