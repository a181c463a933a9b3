import { findCommit, mergeBase } from "../git/history.ts";
import type { Pull, Repo } from "../state/state.ts";
import { getTargetBranch } from "../state/merges.ts";
import { hasRole } from "./access.ts";
import { listReviewRules, listRules } from "./branch-rules.ts";

type ReviewRule = ReturnType<typeof listReviewRules>[number];

/** Names what a reviewer sees. An approval is stale once the head's files or the merge base have changed. */
export const identifyDiff = (repo: Repo, pull: Pull, head = pull.head.sha) =>
  `${mergeBase(repo, pull.base.sha, head)} ${findCommit(repo, head)?.tree}`;

export const hasUnresolved = (pull: Pull) =>
  pull.reviewComments.some(({ replyTo, resolved }) => replyTo === undefined && !resolved);

/** Only writers count, each with their last review that was more than a comment. */
function sortReviews(repo: Repo, pull: Pull) {
  const counted = pull.reviews.filter(
    ({ user, state }) => state !== "COMMENTED" && (user.type === "Bot" || hasRole(repo, user, "write")),
  );
  const latest = [...new Map(counted.map((review) => [review.user, review])).values()];
  return {
    approvals: latest.filter(({ state }) => state === "APPROVED"),
    opposed: latest.filter(({ state }) => state === "CHANGES_REQUESTED").length,
  };
}

export function explainUnmetReviews(repo: Repo, pull: Pull, rule: ReviewRule) {
  const { approvals, opposed } = sortReviews(repo, pull);
  const wanted = rule.required_approving_review_count;
  const writers = "by reviewers with write access.";
  if (opposed > 0) return `${opposed} ${opposed === 1 ? "review" : "reviews"} requesting changes ${writers}`;
  if (approvals.length < wanted)
    return `At least ${wanted} approving ${wanted === 1 ? "review is" : "reviews are"} required ${writers}`;
  if (!rule.require_last_push_approval) return undefined;
  const pusher = pull.head.repo.pushes.findLast(({ ref }) => ref === `refs/heads/${pull.head.ref}`)?.user;
  if (approvals.some(({ user, diff }) => user !== pusher && diff === identifyDiff(repo, pull)))
    return undefined;
  return "New changes require approval from someone other than the last pusher.";
}

export function reviewDecision(repo: Repo, pull: Pull) {
  const rules = listReviewRules(listRules(repo, getTargetBranch(repo, pull)));
  if (rules.length === 0) return null;
  if (sortReviews(repo, pull).opposed > 0) return "CHANGES_REQUESTED";
  if (rules.some((rule) => explainUnmetReviews(repo, pull, rule))) return "REVIEW_REQUIRED";
  return rules.some((rule) => rule.required_approving_review_count > 0) ? "APPROVED" : null;
}
