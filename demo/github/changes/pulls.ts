import { listPullFiles } from "../git/diff.ts";
import { getTip, setRef } from "../git/refs.ts";
import { isAncestor, listCommitsAhead, mergeBase } from "../git/history.ts";
import { copyCommit } from "../git/commits.ts";
import { findQueueEntry, isPull, listOpenPulls, type Issue, type Pull, type Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { validationError } from "../api-error.ts";
import { emitIssueEvent } from "../webhooks/emit.ts";
import { dequeue } from "./dequeue.ts";
import { close, closeByKeyword, newIssue, reopen, type IssueText } from "./issues.ts";
import { dismissStaleApprovals } from "./reviews.ts";

const refuse = (message: string) => validationError("PullRequest", { message });

function requireTip(field: "head" | "base", repo: Repo, ref: string) {
  const sha = getTip(repo, ref);
  if (!sha) throw validationError("PullRequest", { field, code: "invalid" });
  return sha;
}

function refuseDuplicate(repo: Repo, head: Omit<Pull["head"], "sha">, base: string) {
  const same = (pull: Pull) =>
    pull.head.repo === head.repo && pull.head.ref === head.ref && pull.base.ref === base;
  if (listOpenPulls(repo).some(same)) {
    throw refuse(`A pull request already exists for ${head.repo.owner.login}:${head.ref}.`);
  }
}

function checkedBase(repo: Repo, head: Pull["head"], ref: string) {
  const sha = requireTip("base", repo, ref);
  refuseDuplicate(repo, head, ref);
  const shared = mergeBase(repo, sha, head.sha);
  if (!shared) throw refuse(`The ${head.ref} branch has no history in common with ${ref}`);
  if (shared === head.sha) throw refuse(`No commits between ${ref} and ${head.ref}`);
  return { ref, sha };
}

export const listPullCommits = (repo: Repo, { base, head }: Pull) =>
  listCommitsAhead(repo, head.sha, [base.sha]);

/** Recomputes all that depends on the PR's head and base. */
function refresh(repo: Repo, pull: Pull) {
  setRef(repo, `refs/pull/${pull.number}/head`, pull.head.sha);
  pull.base.sha = getTip(repo, pull.base.ref) ?? pull.base.sha;
  const files = listPullFiles(repo, pull);
  pull.size = {
    commits: listPullCommits(repo, pull).length,
    additions: files.reduce((sum, file) => sum + file.additions, 0),
    deletions: files.reduce((sum, file) => sum + file.deletions, 0),
    changed_files: files.length,
  };
  delete pull.testMerge;
}

interface NewPull extends IssueText {
  from: Repo;
  head: string;
  base: string;
  draft: boolean;
}

export function openPull(repo: Repo, user: User, request: NewPull) {
  const { from, draft } = request;
  const head = { repo: from, ref: request.head, sha: requireTip("head", from, request.head) };
  copyCommit(from, repo, head.sha);
  const base = checkedBase(repo, head, request.base);
  if (draft && repo.private) throw refuse("Draft pull requests are not supported in this repository.");
  const pull: Pull = {
    ...newIssue(repo, user, request),
    pullId: repo.github.nextId(),
    head,
    base,
    draft,
    size: { commits: 0, additions: 0, deletions: 0, changed_files: 0 },
    reviews: [],
    reviewComments: [],
    pendingReviews: new Map(),
  };
  repo.issues.push(pull);
  refresh(repo, pull);
  emitIssueEvent(repo, user, pull, "opened");
  return pull;
}

export function synchronize(repo: Repo, user: User, pull: Pull, after: string) {
  const before = pull.head.sha;
  dequeue(repo, user, pull, "MANUAL");
  copyCommit(pull.head.repo, repo, after);
  pull.head.sha = after;
  refresh(repo, pull);
  emitIssueEvent(repo, user, pull, "synchronize", { before, after });
  dismissStaleApprovals(repo, user, pull);
  if (pull.size.commits === 0) close(repo, user, pull);
}

export function retarget(repo: Repo, user: User, pull: Pull, ref: string) {
  if (ref === pull.base.ref) return;
  if (pull.closed) throw refuse("Cannot change the base branch of a closed pull request.");
  if (findQueueEntry(repo, pull)) throw refuse("Cannot change the base branch of a queued pull request.");
  const changes = { base: { ref: { from: pull.base.ref }, sha: { from: pull.base.sha } } };
  pull.base = checkedBase(repo, pull.head, ref);
  refresh(repo, pull);
  emitIssueEvent(repo, user, pull, "edited", { changes });
  dismissStaleApprovals(repo, user, pull);
}

export function setDraft(repo: Repo, user: User, pull: Pull, draft: boolean) {
  if (pull.closed) throw refuse("The pull request is closed.");
  if (draft && repo.private) throw refuse("Draft pull requests are not supported in this repository.");
  if (pull.draft === draft) return;
  dequeue(repo, user, pull, "MANUAL");
  pull.draft = draft;
  emitIssueEvent(repo, user, pull, draft ? "converted_to_draft" : "ready_for_review");
}

function prepareToReopen(repo: Repo, pull: Pull) {
  const { head, base } = pull;
  const cannot = (why: string) => refuse(`state cannot be changed. ${why}`);
  if (pull.merged) throw cannot("The pull request has been merged.");
  if (!getTip(repo, base.ref)) throw cannot(`The ${base.ref} branch has been deleted.`);
  const tip = getTip(head.repo, head.ref);
  if (!tip) throw cannot(`The ${head.ref} branch has been deleted.`);
  copyCommit(head.repo, repo, tip);
  if (!isAncestor(repo, head.sha, tip)) throw cannot(`The ${head.ref} branch was force-pushed or recreated.`);
  checkedBase(repo, { ...head, sha: tip }, base.ref);
  head.sha = tip;
  refresh(repo, pull);
}

export function setState(repo: Repo, user: User, issue: Issue, state: "open" | "closed", reason?: string) {
  if (state === "closed") return close(repo, user, issue, reason);
  if (issue.closed && isPull(issue)) prepareToReopen(repo, issue);
  return reopen(repo, user, issue);
}

const codeAndComments = /```.*?```|`[^`\n]*`|<!--.*?-->/gs;

export function markMerged(repo: Repo, user: User, pull: Pull, sha: string) {
  pull.merged = { sha, by: user };
  close(repo, user, pull);
  if (pull.base.ref === repo.defaultBranch) {
    closeByKeyword(repo, user, (pull.body ?? "").replaceAll(codeAndComments, "_"));
  }
}
