import { isAncestor } from "../git/history.ts";
import { toBranchName, type RefUpdate } from "../git/refs.ts";
import type { Caller, Repo } from "../state/state.ts";
import { explainPushRefusal, findQueueRule } from "./protection.ts";

export const hasPushRules = (repo: Repo) => repo.protections.size > 0 || repo.queueRules.length > 0;

/** Why the branch's protection or a ruleset refuses a push, in the words that git prints. */
export function explainRuleRefusal(repo: Repo, { user }: Caller, { ref, before, after }: RefUpdate) {
  const branch = toBranchName(ref);
  if (branch && findQueueRule(repo, branch)) return "push declined due to repository rule violations";
  // The branch of a queued pull request is locked.
  if (repo.queue.some(({ pull }) => pull.head.repo === repo && pull.head.ref === branch)) {
    return "protected branch hook declined";
  }
  if (branch && repo.protections.has(branch)) {
    if (!isAncestor(repo, before, after) || explainPushRefusal(repo, branch, after, user))
      return "protected branch hook declined";
  }
  return undefined;
}
