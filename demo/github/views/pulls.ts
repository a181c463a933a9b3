import { getCurrentLines } from "../git/diff.ts";
import { getTip, ZERO_SHA } from "../git/refs.ts";
import { findStack, type Stack } from "../state/merges.ts";
import type { Pull, Repo } from "../state/state.ts";
import type { Review, ReviewComment } from "../state/posts.ts";
import { mergeableState } from "../rules/protection.ts";
import { nodeId, userOrNull, userView } from "./accounts.ts";
import { issuePageUrl, postView, reactionCounts, sharedIssueView } from "./issues.ts";
import { repoApiUrl, repoView } from "./repos.ts";
import { reviewRequestsView } from "./review-requests.ts";

const pullUrl = (repo: Repo, pull: Pull) => `${repoApiUrl(repo)}/pulls/${pull.number}`;

const hrefs = (links: Record<string, string>) =>
  Object.fromEntries(Object.entries(links).map(([name, href]) => [name, { href }]));

function branchView(repo: Repo, { ref, sha }: Pull["base"]) {
  return {
    label: `${repo.owner.login}:${ref}`,
    ref,
    sha,
    user: userView(repo.github, repo.owner),
    repo: repoView(repo),
  };
}

export function stackPositionView(repo: Repo, pull: Pull) {
  const stack = findStack(repo, pull);
  if (!stack) return undefined;
  const { id, number, pulls, base } = stack;
  const position = pulls.findIndex((each) => each.number === pull.number) + 1;
  return {
    id,
    number,
    size: pulls.length,
    position,
    base: { ref: base, sha: getTip(repo, base) ?? ZERO_SHA },
  };
}

export function stackView(repo: Repo, { id, number, base, createdAt, pulls }: Stack<Pull>) {
  return {
    id,
    number,
    node_id: nodeId("PRS", id),
    url: `${repoApiUrl(repo)}/stacks/${number}`,
    base: { ref: base },
    open: pulls.some(({ closed }) => !closed),
    created_at: createdAt,
    pull_requests: pulls.map((pull) => listedPullView(repo, pull)),
  };
}

/** The form in lists and in review webhooks, which says neither `merged` nor `mergeable`. */
export function listedPullView(repo: Repo, pull: Pull) {
  const api = repoApiUrl(repo);
  const url = pullUrl(repo, pull);
  const page = issuePageUrl(repo, pull);
  const links = {
    issue: `${api}/issues/${pull.number}`,
    comments: `${api}/issues/${pull.number}/comments`,
    commits: `${url}/commits`,
    review_comments: `${url}/comments`,
    review_comment: `${api}/pulls/comments{/number}`,
    statuses: `${api}/statuses/${pull.head.sha}`,
  };
  return {
    ...sharedIssueView(repo, pull),
    id: pull.pullId,
    node_id: nodeId("PR", pull.pullId),
    user: userView(repo.github, pull.user),
    draft: pull.draft,
    head: branchView(pull.head.repo, pull.head),
    base: branchView(repo, pull.base),
    merged_at: (pull.merged && pull.closed?.at) ?? null,
    merge_commit_sha: pull.merged?.sha ?? pull.testMerge?.sha ?? null,
    auto_merge: null,
    stack: stackPositionView(repo, pull),
    ...reviewRequestsView(repo, pull),
    url,
    diff_url: `${page}.diff`,
    patch_url: `${page}.patch`,
    ...Object.fromEntries(Object.entries(links).map(([name, href]) => [`${name}_url`, href])),
    _links: hrefs({ ...links, self: url, html: page }),
  };
}

export function pullView(repo: Repo, pull: Pull) {
  return {
    ...listedPullView(repo, pull),
    ...pull.size,
    merged: pull.merged !== undefined,
    merged_by: userOrNull(repo.github, pull.merged?.by),
    mergeable: pull.testMerge ? pull.testMerge.sha !== null : null,
    mergeable_state: mergeableState(repo, pull),
    maintainer_can_modify: false,
    comments: pull.comments.length,
    review_comments: pull.reviewComments.length,
  };
}

export function reviewView(repo: Repo, pull: Pull, review: Review) {
  const { created_at, updated_at: _, ...post } = postView(repo, "PRR", review);
  const html = `${issuePageUrl(repo, pull)}#pullrequestreview-${review.id}`;
  return {
    ...post,
    body: review.body,
    state: review.state,
    commit_id: review.commit,
    submitted_at: review.state === "PENDING" ? undefined : created_at,
    html_url: html,
    pull_request_url: pullUrl(repo, pull),
    _links: hrefs({ html, pull_request: pullUrl(repo, pull) }),
  };
}

export function reviewCommentView(repo: Repo, pull: Pull, comment: ReviewComment) {
  const { anchor } = comment;
  const { line, startLine } = getCurrentLines(repo, pull, anchor);
  const url = `${repoApiUrl(repo)}/pulls/comments/${comment.id}`;
  const html = `${issuePageUrl(repo, pull)}#discussion_r${comment.id}`;
  return {
    ...postView(repo, "PRRC", comment),
    body: comment.body,
    pull_request_review_id: comment.reviewId,
    in_reply_to_id: comment.replyTo,
    path: anchor.path,
    diff_hunk: anchor.diffHunk,
    commit_id: line === null ? anchor.commit : pull.head.sha,
    original_commit_id: anchor.commit,
    position: anchor.position,
    original_position: anchor.position,
    line,
    original_line: anchor.line,
    start_line: startLine,
    original_start_line: anchor.startLine,
    side: anchor.side,
    start_side: anchor.startLine === null ? null : anchor.side,
    url,
    html_url: html,
    pull_request_url: pullUrl(repo, pull),
    reactions: reactionCounts(url, comment),
    _links: hrefs({ self: url, html, pull_request: pullUrl(repo, pull) }),
  };
}
