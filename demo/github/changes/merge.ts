import { getTip, ZERO_SHA } from "../git/refs.ts";
import { findCommit, isAncestor, mergeTrees } from "../git/history.ts";
import { readCommits, toAuthor, writeCommit } from "../git/commits.ts";
import { listOpenPulls, type Pull, type Repo } from "../state/state.ts";
import type { MergeMethod } from "../state/rules.ts";
import type { User } from "../state/accounts.ts";
import { explainUnmetRules, QUEUE_ONLY, findQueueRule } from "../rules/protection.ts";
import { explainRefRefusal } from "../rules/pushes.ts";
import { orThrow, ApiError } from "../api-error.ts";
import { listPullCommits, markMerged, retarget } from "./pulls.ts";
import { moveRef, onRefMoved, writeRef } from "./refs.ts";

interface MergeRequest {
  merge_method: MergeMethod;
  sha?: string;
  commit_title?: string;
  commit_message?: string;
}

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

export function merge(repo: Repo, user: User, pull: Pull, request: MergeRequest) {
  if (pull.closed) throw new ApiError(405, "Pull Request is not mergeable");
  if (pull.draft) throw new ApiError(405, "Pull Request is still a draft");
  if (request.sha && request.sha !== pull.head.sha) {
    throw new ApiError(409, "Head branch was modified. Review and try the merge again.");
  }
  if (!repo.allows[request.merge_method]) {
    throw new ApiError(405, `${methodNames[request.merge_method]} are not allowed on this repository.`);
  }
  if (findQueueRule(repo, pull.base.ref, user)) throw new ApiError(405, QUEUE_ONLY);
  const sha = writeMerge(repo, user, pull, request);
  const unmet = explainUnmetRules(repo, pull, { user, method: request.merge_method });
  if (unmet) throw new ApiError(405, unmet);
  completeMerge(repo, user, pull, sha);
  return sha;
}

/** Makes the commit that the base would move to, and moves nothing. */
export function writeMerge(repo: Repo, user: User, pull: Pull, request: MergeRequest) {
  const { merge_method: method } = request;
  const base = orThrow(getTip(repo, pull.base.ref));
  const tree = orThrow(mergeTrees(repo, base, pull.head.sha), "Pull Request is not mergeable", 405);
  if (method === "rebase") return rebase(repo, pull, base);
  return writeCommit(repo, {
    tree,
    parents: method === "merge" ? [base, pull.head.sha] : [base],
    message: buildMessage(repo, pull, request),
    author: toAuthor(method === "merge" ? user : pull.user),
  });
}

export function completeMerge(repo: Repo, user: User, pull: Pull, sha: string) {
  const update = writeRef(repo, `refs/heads/${pull.base.ref}`, sha);
  markMerged(repo, user, pull, sha);
  onRefMoved(repo, user, update);
  if (repo.deleteBranchOnMerge) deleteHead(repo, user, pull);
}

function ownCommits(repo: Repo, pull: Pull) {
  return readCommits(repo, listPullCommits(repo, pull)).filter(({ parents }) => parents.length === 1);
}

/** A squash repeats the commits' messages by default, and with them any closing keywords. */
function buildMessage(repo: Repo, pull: Pull, request: MergeRequest) {
  let title = `Merge pull request #${pull.number} from ${pull.head.repo.owner.login}/${pull.head.ref}`;
  let body = pull.title;
  if (request.merge_method === "squash") {
    const messages = ownCommits(repo, pull).map(({ message }) => message);
    const [subject, ...rest] = (messages[0] ?? "").split("\n");
    const single = messages.length === 1;
    title = `${single ? subject : pull.title} (#${pull.number})`;
    body = single ? rest.join("\n").trim() : messages.map((message) => `* ${message}`).join("\n\n");
  }
  return `${request.commit_title ?? title}\n\n${request.commit_message ?? body}`;
}

/** Always makes new commits, even where a fast-forward would do. */
function rebase(repo: Repo, pull: Pull, base: string) {
  let tip = base;
  for (const commit of ownCommits(repo, pull)) {
    // The tip's tree on the commit's own parent makes that parent the merge base: a cherry-pick.
    const present = orThrow(findCommit(repo, tip)).tree;
    const onto = writeCommit(repo, { ...commit, tree: present });
    const tree = orThrow(mergeTrees(repo, onto, commit.sha), "This branch can't be rebased", 405);
    if (tree !== present) tip = writeCommit(repo, { ...commit, tree, parents: [tip] });
  }
  return tip;
}

function deleteHead(repo: Repo, user: User, { head, base }: Pull) {
  if (head.repo !== repo || head.ref === repo.defaultBranch) return;
  if (explainRefRefusal(repo, user, { ref: `refs/heads/${head.ref}`, before: head.sha, after: ZERO_SHA }))
    return;
  if (listOpenPulls(repo).some((other) => other.head.repo === repo && other.head.ref === head.ref)) return;
  for (const child of listOpenPulls(repo).filter((other) => other.base.ref === head.ref)) {
    try {
      retarget(repo, user, child, base.ref);
    } catch (error) {
      // A child that cannot move is closed with its base.
      if (!(error instanceof ApiError)) throw error;
    }
  }
  moveRef(repo, user, `refs/heads/${head.ref}`, ZERO_SHA);
}
