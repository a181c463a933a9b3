// The commits that merges make. Nothing here moves a ref.

import { findCommit, mergeTrees } from "../git/history.ts";
import { readCommits, toAuthor, writeCommit } from "../git/commits.ts";
import type { Pull, Repo } from "../state/state.ts";
import { getTargetBranch } from "../state/merges.ts";
import type { MergeMethod } from "../state/rules.ts";
import type { User } from "../state/accounts.ts";
import { ApiError, orThrow } from "../api-error.ts";
import { listPullCommits } from "./pulls.ts";

export interface MergeRequest {
  merge_method: MergeMethod;
  commit_title?: string;
  commit_message?: string;
}

/** The commit that merges the pull request into `tip`. */
export function writeMerge(repo: Repo, user: User, pull: Pull, request: MergeRequest, tip: string) {
  const { merge_method: method } = request;
  // The pull request below it in a stack may be in `tip` as a squash or a rebase.
  const tree =
    pull.base.ref === getTargetBranch(repo, pull)
      ? mergeTrees(repo, tip, pull.head.sha)
      : applyChanges(repo, tip, pull.base.sha, pull.head.sha);
  const merged = orThrow(tree, "Pull Request is not mergeable", 405);
  if (method === "rebase") return rebase(repo, pull, tip);
  return writeCommit(repo, {
    tree: merged,
    parents: method === "merge" ? [tip, pull.head.sha] : [tip],
    message: buildMessage(repo, pull, request),
    author: toAuthor(method === "merge" ? user : pull.user),
  });
}

const getTree = (repo: Repo, sha: string) => orThrow(findCommit(repo, sha)).tree;

/** The tree of `tip` with the changes from `from` to `to`. Giving that tree the parent `from` makes it the merge base. */
function applyChanges(repo: Repo, tip: string, from: string, to: string) {
  const author = toAuthor(repo.owner);
  const onto = writeCommit(repo, { tree: getTree(repo, tip), parents: [from], message: "Pick", author });
  return mergeTrees(repo, onto, to);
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
export function rebase(repo: Repo, pull: Pull, base: string) {
  let tip = base;
  for (const commit of ownCommits(repo, pull)) {
    const picked = applyChanges(repo, tip, orThrow(commit.parents[0]), commit.sha);
    const tree = orThrow(picked, "This branch can't be rebased", 405);
    if (tree !== getTree(repo, tip)) tip = writeCommit(repo, { ...commit, tree, parents: [tip] });
  }
  return tip;
}

/** Undefined if GitHub refuses the step, as it does at a conflict. */
export function unlessRefused<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return undefined;
  }
}
