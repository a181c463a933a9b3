import { RULE_WAITS } from "../../wording/repository/landing-rules.ts";

/** What the base's rules ask of each PR, as far as an App can see. */
export interface ReviewRules {
  /** Absent where reviews do not matter. Zero still lets a request for changes block. */
  approvals?: number;
  lastPushApproval: boolean;
  conversations: boolean;
}

interface ReviewedPull {
  number: number;
  head: string;
  /** Coppice has pushed to it during this landing. */
  isUpdated: boolean;
  /** GitHub's own. It has none for a PR that is still stacked, and may have none under a ruleset. */
  decision: string | null;
  /** The last review of each reviewer who counts. */
  reviews: { state: string; commit: string | null }[];
  unresolved: number;
}

function explainMissingReview(
  rules: ReviewRules,
  { number, head, isUpdated, decision, reviews }: ReviewedPull,
) {
  if (decision === "APPROVED" || (decision === null && rules.approvals === undefined)) return undefined;
  const inState = (wanted: string) => reviews.filter(({ state }) => state === wanted);
  const isOpposed = decision ? decision === "CHANGES_REQUESTED" : inState("CHANGES_REQUESTED").length > 0;
  if (isOpposed) return RULE_WAITS.changes(number);

  const [approvals, dismissed] = [inState("APPROVED"), inState("DISMISSED")];
  const missing = (rules.approvals ?? 0) - approvals.length;
  const isHeadApproved = approvals.some(({ commit }) => commit === head);
  if (decision === null && missing <= 0 && (isHeadApproved || !rules.lastPushApproval)) return undefined;
  const isVoided =
    missing > 0 ? dismissed.some(({ commit }) => commit !== head) : approvals.length > 0 && !isHeadApproved;
  if (isUpdated && isVoided) return RULE_WAITS.voided(number, head);
  if (missing > 0 || approvals.length === 0) return RULE_WAITS.review(number, missing, dismissed.length > 0);
  return rules.lastPushApproval && !isHeadApproved
    ? RULE_WAITS.lastPush(number)
    : RULE_WAITS.otherReviewer(number);
}

/** What a PR's reviews and conversations still need. */
export function listReviewWaits(rules: ReviewRules, pull: ReviewedPull): string[] {
  const review = explainMissingReview(rules, pull);
  return [
    ...(review ? [review] : []),
    ...(rules.conversations && pull.unresolved > 0 ? [RULE_WAITS.conversations(pull.number)] : []),
  ];
}
