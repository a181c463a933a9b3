// Which rules hold on a branch. Classic protection and rulesets feed one list, and GitHub enforces all of it.

import picomatch from "picomatch";
import { getAdmin, getRole, hasRole, listTeams } from "./access.ts";
import type { Repo } from "../state/state.ts";
import type { Rule, Ruleset } from "../state/rules.ts";
import type { Role, User } from "../state/accounts.ts";

/** One of classic protection has no `ruleset`. */
export type BranchRule = Rule & { ruleset?: Ruleset };

const matches = (name: string, pattern: string) =>
  picomatch.isMatch(name, pattern, { dot: true, nobrace: true, noextglob: true, nonegate: true });

/** Only one applies: that which names the branch, or else the oldest that matches. */
export function findProtection(repo: Repo, branch: string) {
  const all = [...repo.protections].map(([pattern, protection]) => ({ pattern, ...protection }));
  return all.find(({ pattern }) => pattern === branch) ?? all.find(({ pattern }) => matches(branch, pattern));
}

export function listRulesets(repo: Repo, branch: string) {
  const covers = (pattern: string) =>
    pattern === "~DEFAULT_BRANCH"
      ? branch === repo.defaultBranch
      : pattern === "~ALL" || matches(`refs/heads/${branch}`, pattern);
  return repo.rulesets.filter(
    ({ enforcement, conditions: { ref_name } }) =>
      enforcement === "active" && ref_name.include.some(covers) && !ref_name.exclude.some(covers),
  );
}

export const isProtected = (repo: Repo, branch: string) =>
  findProtection(repo, branch) !== undefined || listRulesets(repo, branch).length > 0;

const ROLE_IDS: Record<number, Role> = { 2: "maintain", 4: "write", 5: "admin" };

/** How far a user may bypass a ruleset. An administrator may not, unless listed. */
export function getBypass(repo: Repo, { bypass_actors }: Ruleset, user: User) {
  const { app } = repo.github;
  const listed = bypass_actors.filter(({ actor_type: type, actor_id: id }) => {
    if (type === "Integration") return id === app.id && user === app.bot;
    if (type === "OrganizationAdmin") return user === getAdmin(repo.owner);
    if (type === "User") return id === user.id;
    if (type === "Team") return listTeams(repo).some(([team]) => team.id === id && team.members.has(user));
    const role = ROLE_IDS[id ?? 0];
    return role !== undefined && hasRole(repo, user, role);
  });
  if (listed.length === 0) return "never";
  return listed.every(({ bypass_mode }) => bypass_mode === "pull_request") ? "pull_requests_only" : "always";
}

/** Those that a user may bypass are left out. With no user, it is all of them. */
export function listRules(repo: Repo, branch: string, user?: User, by: "push" | "merge" = "merge") {
  const { rules = [], enforceAdmins = false } = findProtection(repo, branch) ?? {};
  const isAdmin = user !== undefined && getRole(repo, user) === "admin";
  const classic = rules.filter(({ type, except }) => {
    if (user && except?.some((one) => one === user || ("members" in one && one.members.has(user))))
      return false;
    if (!isAdmin || type === "deletion" || type === "non_fast_forward") return true;
    return enforceAdmins && type !== "restrictions" && type !== "creation";
  });
  const fromRulesets = listRulesets(repo, branch).flatMap((ruleset) => {
    const bypass = user ? getBypass(repo, ruleset, user) : "never";
    if (bypass === "always" || (bypass === "pull_requests_only" && by === "merge")) return [];
    return ruleset.rules.map((rule) => ({ ...rule, ruleset }));
  });
  const all: BranchRule[] = [...classic, ...fromRulesets];
  return all;
}

export const hasRule = (rules: Rule[], type: Rule["type"]) => rules.some((rule) => rule.type === type);

export const listRequiredChecks = (rules: Rule[]) =>
  rules.flatMap((rule) =>
    rule.type === "required_status_checks" ? rule.parameters.required_status_checks : [],
  );

/** `strict` has no effect without a required check. */
export const isStrict = (rule: Rule) =>
  rule.type === "required_status_checks" &&
  rule.parameters.strict_required_status_checks_policy &&
  rule.parameters.required_status_checks.length > 0;

export const listReviewRules = (rules: Rule[]) =>
  rules.flatMap((rule) => (rule.type === "pull_request" ? rule.parameters : []));

export const THROUGH_QUEUE = "Changes must be made through the merge queue";
export const VIOLATIONS = "Repository rule violations found";

/** Judges each rule. A ruleset's refusals come before those of classic protection, and are worded otherwise. */
export function findViolations(
  rules: BranchRule[],
  explain: (rule: BranchRule) => string | false | undefined,
) {
  const list = (ofRulesets: boolean) =>
    rules
      .filter(({ ruleset }) => (ruleset !== undefined) === ofRulesets)
      .flatMap((rule) => explain(rule) || []);
  const fromRulesets = list(true);
  const reasons = [...new Set(fromRulesets.length > 0 ? fromRulesets : list(false))];
  return reasons.length > 0 ? { reasons, ofRulesets: fromRulesets.length > 0 } : undefined;
}

/** As the REST API words them. */
export const formatViolations = (found: ReturnType<typeof findViolations>) =>
  found?.ofRulesets ? `${[VIOLATIONS, ...found.reasons].join("\n\n")}\n\n` : found?.reasons.join(" ");
