import { getCurrentLines } from "../../git/diff.ts";
import { findQueueRule, mergeableState } from "../../rules/protection.ts";
import { reviewDecision } from "../../rules/reviews.ts";
import { getTargetBranch } from "../../state/merges.ts";
import type { User } from "../../state/accounts.ts";
import type { ReviewComment } from "../../state/posts.ts";
import { findQueueEntry, type Issue, type Pull, type Repo } from "../../state/state.ts";
import { ApiError } from "../../api-error.ts";
import { nodeId } from "../../views/accounts.ts";

interface Slice {
  first?: number | null;
  after?: string | null;
}

function connection<T>(items: T[], { first, after }: Slice, node: (item: T) => object) {
  if (!first || first < 0 || first > 100)
    throw new ApiError(400, "A connection needs a `first` from 1 to 100.");
  const start = after ? Number(atob(after)) : 0;
  const slice = items.slice(start, start + first);
  const end = start + slice.length;
  const pageInfo = {
    hasNextPage: end < items.length,
    endCursor: slice.length > 0 ? btoa(String(end)) : null,
  };
  return { totalCount: items.length, pageInfo, nodes: slice.map(node) };
}

/** GraphQL names a bot without the `[bot]` that REST adds. */
const actorNode = ({ deleted, type, login }: User) =>
  deleted ? null : { __typename: type, login: login.replace(/\[bot\]$/, "") };

export function commentNode({ id, body, anchor, user }: ReviewComment) {
  const ids = { id: nodeId("PRRC", id), databaseId: id, fullDatabaseId: String(id) };
  return { ...ids, body, diffHunk: anchor.diffHunk, author: actorNode(user) };
}

export function threadNode(repo: Repo, pull: Pull, root: ReviewComment) {
  const lines = getCurrentLines(repo, pull, root.anchor);
  const comments = pull.reviewComments.filter((each) => each === root || each.replyTo === root.id);
  return {
    id: nodeId("PRRT", root.id),
    isResolved: root.resolved ?? false,
    isOutdated: lines.line === null,
    path: root.anchor.path,
    ...lines,
    originalLine: root.anchor.line,
    originalStartLine: root.anchor.startLine,
    comments: (slice: Slice) => connection(comments, slice, commentNode),
  };
}

export const listReviewThreads = (pull: Pull) =>
  pull.reviewComments.filter(({ replyTo }) => replyTo === undefined);

export const issueNode = ({ id, number, edited }: Issue) => ({
  __typename: "Issue",
  id: nodeId("I", id),
  number,
  lastEditedAt: edited?.at ?? null,
  editor: edited ? actorNode(edited.by) : null,
});

export function pullNode(repo: Repo, pull: Pull) {
  return {
    ...issueNode(pull),
    __typename: "PullRequest",
    id: nodeId("PR", pull.pullId),
    isDraft: pull.draft,
    isInMergeQueue: findQueueEntry(repo, pull) !== undefined,
    isMergeQueueEnabled: findQueueRule(repo, getTargetBranch(repo, pull)) !== undefined,
    mergeStateStatus: mergeableState(repo, pull).toUpperCase(),
    reviewDecision: reviewDecision(repo, pull),
    reviewThreads: (slice: Slice) =>
      connection(listReviewThreads(pull), slice, (root) => threadNode(repo, pull, root)),
  };
}
