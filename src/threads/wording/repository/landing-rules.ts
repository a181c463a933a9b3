import { code, escapeInline } from "../../../text/markdown/escape.ts";
import { shortSha } from "../../../text/words.ts";

export const RULE_WAITS = {
  review: (pull: number, count: number, wasDismissed: boolean) =>
    `${count > 1 ? `${count} approving reviews` : "an approving review"} of #${pull}${wasDismissed ? " (an earlier review was dismissed)" : ""}`,
  voided: (pull: number, head: string) =>
    `a new approval of #${pull} (Coppice had to update its branch to ${shortSha(head)}, which voided the earlier one)`,
  lastPush: (pull: number) => `an approval of the last push to #${pull}, by someone who did not push it`,
  otherReviewer: (pull: number) =>
    `another approval of #${pull} (GitHub wants one from a required reviewer, or one of the last push by someone who did not push it)`,
  changes: (pull: number) => `the review of #${pull} that requests changes to be withdrawn`,
  conversations: (pull: number) => `the conversations on #${pull} to be resolved`,
};

const BYPASS = "let the App bypass that rule";

export const RULE_STOPS = {
  method: (method: string, base: string, allowed: string[]) =>
    `GitHub does not allow ${code(method)} on ${code(base)}, and \`land.method\` names it. Set that to ${allowed.map(code).join(" or ")}, or remove it.`,
  noMethod: (base: string) =>
    `The repository's settings and the rules of ${code(base)} together allow no merge method. Allowing squash merges in both ends that.`,
  methodRefused: (pull: number, refusal: string) =>
    `GitHub refuses the merge method for #${pull}: ${escapeInline(refusal.replaceAll(/\s+/g, " ").trim().slice(0, 500))} Name another one in \`land.method\`.`,
  restricted: (base: string) =>
    `A rule keeps Coppice from merging into ${code(base)}: the branch is locked, or only some may push to it. Merge on GitHub, or ${BYPASS}.`,
  unsigned: (pull: number, base: string) =>
    `${code(base)} requires signed commits, and there are unsigned ones in #${pull}. GitHub refuses even to squash them. Sign them, or ${BYPASS}. The operator can have Coppice sign its own, with \`signing\` in server.yml.`,
  unsignedIntegration: (pull: number, base: string) =>
    `#${pull} would land through an integration PR, whose commits are not signed as ${code(base)} requires. The operator can set \`signing\` in server.yml, or you can ${BYPASS}.`,
  wouldFallBehind: (pull: number, base: string) =>
    `${code(base)} requires branches to be up to date. The first merge would leave #${pull} behind, and Coppice does not push to its branch. Land it by itself, or use \`/land all\` with \`land.as: integration\`.`,
  queueWantsOurChecks:
    "GitHub's merge queue would wait for Coppice's checks, and the App lacks the permission `merge_queues: read` to report them there. Give it that permission; `coppice doctor` says where.",
  queuedNativeStack: (pull: number) =>
    `#${pull} is in one of GitHub's own stacks, which an App may not put in a merge queue. Merge the stack on GitHub, or choose **Unstack** there and ask again.`,
  unaccepted: (pull: number) =>
    `#${pull} drops tests, or changes what the checks run, and no writer's acceptance of that stands. If it is intended, \`/accept\` it there.`,
  acceptanceEnded: (pull: number) =>
    `These changes drop tests, or change what the checks run. They passed with a writer's acceptance of #${pull}, which no longer stands. Ask again to have them checked again.`,
};

export const branchKept = (branch: string) =>
  `A rule of this repository forbids deleting ${code(branch)}, so the branch stays. To have Coppice delete its branches, exclude \`coppice/**/*\` from the rule, or ${BYPASS}.`;
