import { getTip, ZERO_SHA } from "../git/refs.ts";
import { isAncestor, mergeTrees } from "../git/history.ts";
import { toAuthor, writeCommit } from "../git/commits.ts";
import { listPullFiles } from "../git/diff.ts";
import { listOpenPulls, type Caller, type Pull, type Repo } from "../state/state.ts";
import { findStack, getTargetBranch } from "../state/merges.ts";
import type { User } from "../state/accounts.ts";
import { explainUnmetRules, QUEUE_ONLY, findQueueRule } from "../rules/protection.ts";
import { explainRefRefusal } from "../rules/pushes.ts";
import { orThrow, ApiError } from "../api-error.ts";
import { unlessRefused, writeMerge, type MergeRequest } from "./merge-commits.ts";
import { retarget } from "./pulls.ts";
import { moveRef, onRefMoved, recordMerge, writeRef } from "./refs.ts";
import { listDownstack, restack } from "./stacks.ts";

/** GitHub's background job behind `mergeable` and `refs/pull/N/merge`. */
export function computeTestMerge(repo: Repo, pull: Pull) {
  const base = orThrow(getTip(repo, pull.base.ref));
  const tree = mergeTrees(repo, base, pull.head.sha);
  const message = `Merge ${pull.head.sha} into ${base}`;
  const sha =
    tree && writeCommit(repo, { tree, parents: [base, pull.head.sha], message, author: toAuthor(pull.user) });
  if (sha) writeRef(repo, `refs/pull/${pull.number}/merge`, sha);
  pull.testMerge = { sha: sha ?? null, behind: !isAncestor(repo, base, pull.head.sha) };
}

const methodNames = { merge: "Merge commits", squash: "Squash merges", rebase: "Rebase merges" };

function requireMergeable(repo: Repo, { user, grant }: Caller, pull: Pull, request: MergeRequest) {
  if (pull.closed) throw new ApiError(405, "Pull Request is not mergeable");
  if (pull.draft) throw new ApiError(405, "Pull Request is still a draft");
  if (!repo.allows[request.merge_method]) {
    throw new ApiError(405, `${methodNames[request.merge_method]} are not allowed on this repository.`);
  }
  if (findQueueRule(repo, getTargetBranch(repo, pull), user)) throw new ApiError(405, QUEUE_ONLY);
  const unmet = explainUnmetRules(repo, pull, { user, method: request.merge_method });
  if (unmet) throw new ApiError(405, unmet);
  if (!grant || grant.permissions.workflows === "write") return;
  const workflow = listPullFiles(repo, pull).find(({ filename }) =>
    filename.startsWith(".github/workflows/"),
  );
  if (!workflow) return;
  const what = `create or update workflow \`${workflow.filename}\``;
  throw new ApiError(403, `refusing to allow a GitHub App to ${what} without \`workflows\` permission`);
}

/** Merges the pull request with those below it in its native stack: all of them, or none. */
export function merge(repo: Repo, caller: Caller, pull: Pull, request: MergeRequest & { sha?: string }) {
  if (request.sha && request.sha !== pull.head.sha && !pull.closed) {
    throw new ApiError(409, "Head branch was modified. Review and try the merge again.");
  }
  const pulls = listDownstack(repo, pull);
  for (const each of pulls) requireMergeable(repo, caller, each, request);
  const branch = getTargetBranch(repo, pull);
  let tip = orThrow(getTip(repo, branch));
  const merges = pulls.map((each) => ({
    pull: each,
    sha: (tip = writeMerge(repo, caller.user, each, request, tip)),
  }));
  completeMerges(repo, caller.user, branch, merges);
  return tip;
}

/** Moves the branch once, to the last of these commits. */
export function completeMerges(
  repo: Repo,
  user: User,
  branch: string,
  merges: { pull: Pull; sha: string }[],
) {
  const top = orThrow(merges.at(-1));
  const update = writeRef(repo, `refs/heads/${branch}`, top.sha);
  for (const { pull, sha } of merges) recordMerge(repo, user, pull, sha);
  onRefMoved(repo, user, update);
  const stack = findStack(repo, top.pull);
  if (stack) restack(repo, user, stack);
  if (repo.deleteBranchOnMerge) for (const { pull } of merges) deleteHead(repo, user, pull);
}

function deleteHead(repo: Repo, user: User, pull: Pull) {
  const { head } = pull;
  if (head.repo !== repo || head.ref === repo.defaultBranch) return;
  if (explainRefRefusal(repo, user, { ref: `refs/heads/${head.ref}`, before: head.sha, after: ZERO_SHA }))
    return;
  if (listOpenPulls(repo).some((other) => other.head.repo === repo && other.head.ref === head.ref)) return;
  // A child that cannot move is closed with its base.
  for (const child of listOpenPulls(repo).filter((other) => other.base.ref === head.ref))
    unlessRefused(() => retarget(repo, user, child, getTargetBranch(repo, pull)));
  moveRef(repo, user, `refs/heads/${head.ref}`, ZERO_SHA);
}
