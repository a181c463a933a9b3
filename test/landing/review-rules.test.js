import { expect, test } from "vitest";
import { explainFinalRefusal } from "../../src/threads/repository/queue/judge-merge.ts";
import { listReviewWaits } from "../../src/threads/repository/queue/reviews.ts";

const approved = (commit = "head") => ({ state: "APPROVED", commit });
const dismissed = { state: "DISMISSED", commit: "old" };
const opposed = { state: "CHANGES_REQUESTED", commit: "old" };
const required = "REVIEW_REQUIRED";
const toPull = (facts) => ({ number: 1, head: "head", decision: null, reviews: [], unresolved: 0, ...facts });

test.for([
  ["no rule", {}, { reviews: [opposed], unresolved: 1 }, []],
  ["GitHub's approval", { approvals: 2 }, { decision: "APPROVED" }, []],
  ["a rule that does not show", {}, { decision: required }, ["an approving review of #1"]],
  ["a stacked PR", { approvals: 3 }, { reviews: [approved()] }, ["2 approving reviews of #1"]],
  ["an older approval", { approvals: 1 }, { reviews: [approved("old")] }, []],
  ["a request for changes", { approvals: 0 }, { reviews: [approved(), opposed] }, ["requests changes"]],
  ["a dismissal", { approvals: 1 }, { reviews: [dismissed] }, ["an earlier review was dismissed"]],
  ["Coppice's push", { approvals: 1 }, { reviews: [dismissed], isUpdated: true }, ["voided"]],
  [
    "the last push",
    { approvals: 1, lastPushApproval: true },
    { reviews: [approved("old")] },
    ["an approval of the last push"],
  ],
  [
    "a last push by Coppice",
    { approvals: 1 },
    { decision: required, reviews: [approved("old")], isUpdated: true },
    ["voided"],
  ],
  ["a code owner", { approvals: 1 }, { decision: required, reviews: [approved()] }, ["a required reviewer"]],
  ["a conversation", { approvals: 1, conversations: true }, { unresolved: 2 }, ["review", "conversations"]],
])("the waits for %s", ([, rules, facts, waits]) => {
  expect(listReviewWaits(rules, toPull(facts))).toEqual(waits.map((text) => expect.stringContaining(text)));
});

test.for([
  ["You're not authorized to push to this branch.", "only some may push"],
  ["Repository rule violations found\n\nCannot update this protected ref.\n\n", "only some may push"],
  ["Merge commits are not allowed on this repository.", "`land.method`"],
  ["Commits must have verified signatures.", "requires signed commits"],
])("waiting cannot cure %j", ([refusal, why]) => {
  expect(explainFinalRefusal(refusal, 1, "main")).toContain(why);
});

test.for([
  "Missing successful active staging deployment.",
  "Base branch was modified. Review and try the merge again.",
])("waiting may cure %j", (refusal) => {
  expect(explainFinalRefusal(refusal, 1, "main")).toBeUndefined();
});
