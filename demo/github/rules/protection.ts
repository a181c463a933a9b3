import { hasRole, getRole } from "./access.ts";
import type { Pull, Repo } from "../state/state.ts";
import type { Protection } from "../state/rules.ts";
import { listResults } from "./check-results.ts";
import type { User } from "../state/accounts.ts";

function explainUnmetChecks({ contexts }: Protection, results: ReturnType<typeof listResults>) {
  const unmet = contexts.flatMap((name) => {
    const named = results.filter((result) => result.name === name);
    if (named.length === 0) return { name, state: "expected" };
    return named.find(({ state }) => state !== "passed") ?? [];
  });
  const [first] = unmet;
  if (!first) return undefined;
  if (unmet.length === 1) return `Required status check "${first.name}" is ${first.state}.`;
  const alike = unmet.every(({ state }) => state === first.state);
  const summary = alike ? `are ${first.state}` : "have not succeeded";
  return `${unmet.length} of ${contexts.length} required status checks ${summary}.`;
}

/** Only writers count, each with their last review that was more than a comment. */
function countReviews(repo: Repo, pull: Pull) {
  const counted = pull.reviews.filter(
    ({ user, state }) => state !== "COMMENTED" && (user.type === "Bot" || hasRole(repo, user, "write")),
  );
  const states = [...new Map(counted.map(({ user, state }) => [user, state])).values()];
  const approved = states.filter((state) => state === "APPROVED").length;
  return { approved, opposed: states.length - approved };
}

function explainUnmetReviews(repo: Repo, pull: Pull, { approvals }: Protection) {
  if (approvals === undefined) return undefined;
  const { approved, opposed } = countReviews(repo, pull);
  const writers = "by reviewers with write access.";
  if (opposed > 0) return `${opposed} ${opposed === 1 ? "review" : "reviews"} requesting changes ${writers}`;
  if (approved >= approvals) return undefined;
  return `At least ${approvals} approving ${approvals === 1 ? "review is" : "reviews are"} required ${writers}`;
}

export function reviewDecision(repo: Repo, pull: Pull) {
  const approvals = repo.protections.get(pull.base.ref)?.approvals;
  if (approvals === undefined) return null;
  const { approved, opposed } = countReviews(repo, pull);
  if (opposed > 0) return "CHANGES_REQUESTED";
  if (approvals === 0) return null;
  return approved >= approvals ? "APPROVED" : "REVIEW_REQUIRED";
}

/** Administrators bypass a branch's protection unless `enforceAdmins` is set. */
export function getProtectionFor(repo: Repo, branch: string, user: User) {
  const protection = repo.protections.get(branch);
  return getRole(repo, user) !== "admin" || protection?.enforceAdmins ? protection : undefined;
}

export function findQueueRule(repo: Repo, branch: string) {
  const names = [`refs/heads/${branch}`, ...(branch === repo.defaultBranch ? ["~DEFAULT_BRANCH"] : [])];
  return repo.queueRules.find(({ include }) => names.some((name) => include.includes(name)));
}

export const QUEUE_ONLY =
  "Repository rule violations found\n\nChanges must be made through the merge queue\n\n";

/** Why this user may not put the commit straight on the branch, if they may not. */
export function explainPushRefusal(repo: Repo, branch: string, sha: string, user: User) {
  if (findQueueRule(repo, branch)) return QUEUE_ONLY;
  const protection = getProtectionFor(repo, branch, user);
  if (protection?.approvals !== undefined) return "Changes must be made through a pull request.";
  return protection && explainUnmetChecks(protection, listResults(repo, sha));
}

/** Under `strict`, the checks of a head that is behind count as never having run. */
export function explainMergeRefusal(
  repo: Repo,
  pull: Pull,
  protection: Protection | undefined,
  behind = false,
) {
  if (!protection) return undefined;
  const results = behind && protection.strict ? [] : listResults(repo, pull.head.sha);
  const reasons = [explainUnmetReviews(repo, pull, protection), explainUnmetChecks(protection, results)];
  return reasons.filter(Boolean).join(" ") || undefined;
}

/** The same for everyone, also for an administrator who could merge regardless. */
export function mergeableState(repo: Repo, pull: Pull) {
  if (!pull.testMerge) return "unknown";
  if (!pull.testMerge.sha) return "dirty";
  if (pull.draft) return "draft";
  const protection = repo.protections.get(pull.base.ref);
  // `strict` has no effect without a required check, and a merge queue does the updating itself.
  const strict = protection?.strict && protection.contexts.length > 0 && !findQueueRule(repo, pull.base.ref);
  if (strict && pull.testMerge.behind) return "behind";
  if (explainMergeRefusal(repo, pull, protection)) return "blocked";
  return listResults(repo, pull.head.sha).every(({ state }) => state === "passed") ? "clean" : "unstable";
}
