import { findCommit, isAncestor, listCommitsAhead } from "../git/history.ts";
import { listBranches, toBranchName, ZERO_SHA, type RefUpdate } from "../git/refs.ts";
import type { Caller, Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { explainUpdateRefusal } from "./commits.ts";
import { findViolations, formatViolations, listRules, THROUGH_QUEUE } from "./branch-rules.ts";

export const hasPushRules = (repo: Repo) => repo.protections.size > 0 || repo.rulesets.length > 0;

function judge(repo: Repo, user: User, { ref, before, after }: RefUpdate) {
  const branch = toBranchName(ref);
  if (!branch) return undefined;
  const creates = before === ZERO_SHA;
  const commits = () => listCommitsAhead(repo, after, creates ? [...listBranches(repo).values()] : [before]);
  return findViolations(listRules(repo, branch, user, "push"), (rule) => {
    const { type } = rule;
    if (after === ZERO_SHA) return (type === "deletion" || type === "lock") && "Cannot delete this branch";
    if (type === "creation") return creates && "Cannot create ref due to creations being restricted.";
    if (type === "required_linear_history") {
      const hasMerge = commits().some((sha) => findCommit(repo, sha)?.parents[1]);
      return hasMerge && "This branch must not contain merge commits.";
    }
    if (creates) {
      // Of the other rules, only a ruleset's signatures and checks hold for a new branch.
      const needsChecks = type === "required_status_checks" && !rule.parameters.do_not_enforce_on_create;
      if (!rule.ruleset || !(needsChecks || type === "required_signatures")) return undefined;
    }
    if (type === "non_fast_forward")
      return !isAncestor(repo, before, after) && "Cannot force-push to this branch";
    if (type === "pull_request") return "Changes must be made through a pull request.";
    if (type === "merge_queue") return THROUGH_QUEUE;
    return explainUpdateRefusal(repo, rule, after, commits);
  });
}

/** Why classic protection or a ruleset refuses to create, move or delete a ref, in the words of the REST API. */
export const explainRefRefusal = (repo: Repo, user: User, update: RefUpdate) =>
  formatViolations(judge(repo, user, update));

/** The same in the words that git prints. The last line is the ref's status. */
export function explainRuleRefusal(repo: Repo, { user }: Caller, update: RefUpdate) {
  const isQueued = repo.queue.some(
    ({ pull }) => pull.head.repo === repo && pull.head.ref === toBranchName(update.ref),
  );
  const found = isQueued
    ? { ofRulesets: false, reasons: ["A pull request for this branch has been added to a merge queue."] }
    : judge(repo, user, update);
  if (!found) return undefined;
  const [error, status] = found.ofRulesets
    ? ["GH013: Repository rule violations found", "push declined due to repository rule violations"]
    : ["GH006: Protected branch update failed", "protected branch hook declined"];
  return [`error: ${error} for ${update.ref}.`, ...found.reasons.map((reason) => `- ${reason}`), status].join(
    "\n",
  );
}
