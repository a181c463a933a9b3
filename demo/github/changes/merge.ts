import {
  authorOf,
  git,
  isAncestor,
  mergeTrees,
  noCommit,
  readCommits,
  tipOf,
  writeCommit,
} from "../git/git.ts";
import { openPullsOf, type MergeMethod, type Pull, type Repo, type User } from "../state/state.ts";
import { mergeObjection, protectionAgainst, queueOnly, queueRuleOf } from "../rules/protection.ts";
import { found, Refusal } from "../api-error.ts";
import { commitsOfPull, markMerged, retarget } from "./pulls.ts";
import { moveRef, refMoved, writeRef } from "./refs.ts";

interface MergeRequest {
  merge_method: MergeMethod;
  sha?: string;
  commit_title?: string;
  commit_message?: string;
}

/** GitHub's background job behind `mergeable` and `refs/pull/N/merge`. */
export function tryMerge(repo: Repo, pull: Pull) {
  const base = found(tipOf(repo, pull.base.ref));
  const tree = mergeTrees(repo, base, pull.head.sha);
  const message = `Merge ${pull.head.sha} into ${base}`;
  const sha =
    tree && writeCommit(repo, { tree, parents: [base, pull.head.sha], message, author: authorOf(pull.user) });
  if (sha) writeRef(repo, `refs/pull/${pull.number}/merge`, sha);
  pull.testMerge = { sha: sha ?? null, behind: !isAncestor(repo, base, pull.head.sha) };
}

const methodNames = { merge: "Merge commits", squash: "Squash merges", rebase: "Rebase merges" };

export function merge(repo: Repo, user: User, pull: Pull, request: MergeRequest) {
  if (pull.closed) throw new Refusal(405, "Pull Request is not mergeable");
  if (pull.draft) throw new Refusal(405, "Pull Request is still a draft");
  if (request.sha && request.sha !== pull.head.sha) {
    throw new Refusal(409, "Head branch was modified. Review and try the merge again.");
  }
  if (!repo.allows[request.merge_method]) {
    throw new Refusal(405, `${methodNames[request.merge_method]} are not allowed on this repository.`);
  }
  if (queueRuleOf(repo, pull.base.ref)) throw new Refusal(405, queueOnly);
  const sha = writeMerge(repo, user, pull, request);
  const behind = !isAncestor(repo, found(tipOf(repo, pull.base.ref)), pull.head.sha);
  const unmet = mergeObjection(repo, pull, protectionAgainst(repo, pull.base.ref, user), behind);
  if (unmet) throw new Refusal(405, unmet);
  completeMerge(repo, user, pull, sha);
  return sha;
}

/** Makes the commit that the base would move to, and moves nothing. */
export function writeMerge(repo: Repo, user: User, pull: Pull, request: MergeRequest) {
  const { merge_method: method } = request;
  const base = found(tipOf(repo, pull.base.ref));
  const tree = found(mergeTrees(repo, base, pull.head.sha), "Pull Request is not mergeable", 405);
  if (method === "rebase") return rebase(repo, pull, base);
  return writeCommit(repo, {
    tree,
    parents: method === "merge" ? [base, pull.head.sha] : [base],
    message: messageFor(repo, pull, request),
    author: authorOf(method === "merge" ? user : pull.user),
  });
}

export function completeMerge(repo: Repo, user: User, pull: Pull, sha: string) {
  const move = writeRef(repo, `refs/heads/${pull.base.ref}`, sha);
  markMerged(repo, user, pull, sha);
  refMoved(repo, user, move);
  if (repo.deleteBranchOnMerge) deleteHead(repo, user, pull);
}

function ownCommits(repo: Repo, pull: Pull) {
  return readCommits(repo, commitsOfPull(repo, pull)).filter(({ parents }) => parents.length === 1);
}

/** A squash repeats the commits' messages by default, and with them any closing keywords. */
function messageFor(repo: Repo, pull: Pull, request: MergeRequest) {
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
    const present = git(repo, ["rev-parse", `${tip}^{tree}`]);
    const onto = writeCommit(repo, { ...commit, tree: present });
    const tree = found(mergeTrees(repo, onto, commit.sha), "This branch can't be rebased", 405);
    if (tree !== present) tip = writeCommit(repo, { ...commit, tree, parents: [tip] });
  }
  return tip;
}

function deleteHead(repo: Repo, user: User, { head, base }: Pull) {
  if (head.repo !== repo || head.ref === repo.defaultBranch || repo.protections.has(head.ref)) return;
  if (openPullsOf(repo).some((other) => other.head.repo === repo && other.head.ref === head.ref)) return;
  for (const child of openPullsOf(repo).filter((other) => other.base.ref === head.ref)) {
    try {
      retarget(repo, user, child, base.ref);
    } catch (error) {
      // A child that cannot move is closed with its base.
      if (!(error instanceof Refusal)) throw error;
    }
  }
  moveRef(repo, user, `refs/heads/${head.ref}`, noCommit);
}
