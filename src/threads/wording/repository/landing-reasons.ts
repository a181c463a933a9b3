import { code, escapeInline } from "../../../text/markdown/escape.ts";
import { formatCount } from "../../../text/words.ts";
import { bullets, formatTime, paragraphs, shortCode, withRest } from "../format.ts";
import { formatLog } from "../notices.ts";
import { fileList, formatOther, mergeCommand, type Other, pullList } from "./batch.ts";
import { checkList } from "./landing-checks.ts";

const MAX_OVERLAPS = 20;
const MAX_LOG_LENGTH = 3000;

export const REFUSALS = {
  notOpen: (pull: number) => `#${pull} is not open, so there is nothing to land.`,
  nothingToStop: (base: string) => `Nothing is in the landing queue of ${code(base)}.`,
  stopped: "The landing was stopped before it began. Nothing was merged.",
  full: (base: string) => `The landing queue of ${code(base)} is full. Ask again when some of it has landed.`,
  restored:
    "Coppice was restored from a backup after this landing was asked for. Nothing was merged; `/land` asks again.",
  tooOld: "This `/land` could not be started for a week. Nothing was merged; ask again if you still want it.",
  noSuchCheck: (name: string, known: string[]) =>
    `No check on what would land is named ${code(name)}. ${known.length > 0 ? `There ${known.length > 1 ? "are" : "is"} ${checkList(known)}.` : "Leave out `--despite`."}`,
  required: (name: string, base: string) =>
    `GitHub requires ${code(name)} on ${code(base)}, so \`--despite\` cannot override it. Have it pass, or change the branch's rules.`,
  unprovable: (why: string) => `Coppice lands only what it has verified. ${why}`,
  nothingPasses: (base: string) =>
    `No PR for ${code(base)} has passed together with the others. Their \`coppice / together\` checks say why.`,
  ownChecks: (pull: number) =>
    `#${pull} brings its own checks, and a landing runs those of the base. Once it is accepted, merge it on GitHub.`,
  failingDraft: (pull: number) =>
    `#${pull} is a draft, because its checks do not pass. Its description says what to do. Ask again when they pass.`,
  draft: (pull: number) => `#${pull} is a draft. Mark it ready, then ask again.`,
  working: (pull: number) =>
    `An agent is still working on #${pull}. Ask again when it has finished, or comment \`/stop\` there.`,
  moved: (pull: number) =>
    `#${pull} has new commits from outside this repository. Look at them, then ask again.`,
  deadBase: (pull: number, base: string, parent: number) =>
    `#${pull} is based on ${code(base)}, whose PR #${parent} is no longer open, so the approval lands nothing. Change the base and approve again, or type \`/land\` to merge it there.`,
  notShown: (pull: number) =>
    `#${pull} has a newer commit than the page showed. Look at it, then press again.`,
  notShownBelow: (below: number, pull: number) =>
    `#${below} would land with #${pull}, and has commits that #${pull} did not have when the page showed it. Look at #${below}. Then land it first, or press again once #${pull} has them.`,
  pushedAfter: (pull: number) => `#${pull} was pushed to after your comment. Look at it, then ask again.`,
  overlaps(files: { path: string; pulls: number[] }[], left: number[], command: string) {
    const lines = files
      .slice(0, MAX_OVERLAPS)
      .map(({ path, pulls }) => `${shortCode(path)}: ${pullList(pulls)}`);
    return paragraphs(
      `${pullList(left)} ${left.length > 1 ? "change" : "changes"} the same files as others. If that is meant, type ${code(command)}.`,
      bullets(withRest(lines, files.length)),
    );
  },
};

const along = (others: number[]) => (others.length > 0 ? ` together with ${pullList(others)}` : "");

/** Why a PR has left the queue. */
export const STOP_REASONS = {
  asked: (by: string) => `${escapeInline(by)} stopped it.`,
  restored: "Coppice was restored from a backup, which cannot know whether this landing is still wanted.",
  pushed: (pull: number) => `#${pull} was pushed to, and its new head is not what was asked for.`,
  closed: (pull: number) => `#${pull} was closed.`,
  retargeted: (pull: number) => `#${pull} was pointed at another branch.`,
  alternative: (pull: number, other: number) =>
    `#${other} is an alternative to #${pull}, and was in the queue first. \`/pick\` chooses between them.`,
  longerStack: (pull: number, base: string) =>
    `#${pull} is in one of GitHub's own stacks, which goes on below ${code(base)}. Merge the stack on GitHub, or choose **Unstack** there and ask again.`,
  approvalEnded: (pull: number) => `The approval that queued #${pull} no longer stands.`,
  autoOff: (pull: number) => `An approval queued #${pull}, and \`land.auto\` has been turned off since.`,
  conflict: (pull: number, other: Other, files: string[]) =>
    `#${pull} conflicts with ${formatOther(other)}${files.length > 0 ? ` in ${fileList(files)}` : ""}. \`${mergeCommand(other)}\` there has the agent resolve that.`,
  fails: (pull: number, others: number[], base: string, log: string) =>
    paragraphs(`#${pull} fails the checks on ${code(base)}${along(others)}:`, formatLog(log, MAX_LOG_LENGTH)),
  weakened: (pull: number, others: number[], log: string) =>
    paragraphs(
      `#${pull} weakens the checks${along(others)}:`,
      formatLog(log, MAX_LOG_LENGTH),
      "`/verify` on a PR shows whether it is the cause, and `/accept` there accepts it.",
    ),
  outOfRuns: (pull: number, runs: number) =>
    `The search ended after ${formatCount(runs, "run")} with no result for #${pull}. The limit is \`together.max-runs\`.`,
  threadHeld: (pull: number) =>
    `The branch of #${pull} could not be brought up to date. Its description says why.`,
  wouldDiffer: (pull: number) => `Merging #${pull} now would not give the code that was tested.`,
  mergedElsewhere: (pull: number, into: string, base: string) =>
    `#${pull} was merged into ${code(into)}, so its work has not reached ${code(base)}. To land that work, land a PR from ${code(into)}.`,
  notOnBase: (pull: number, base: string) =>
    `GitHub reports #${pull} as merged, but ${code(base)} does not have that commit. Check whether someone has force-pushed to it.`,
  workflows: (pull: number) =>
    `#${pull} changes \`.github/workflows\`, and the App lacks the permission \`workflows: write\`. Merge it on GitHub, or give the App that permission; \`coppice doctor\` says where.`,
  dequeued: (pull: number) => `#${pull} left the merge queue unmerged.`,
  stillEnqueued: (pull: number, why: string) => `${why} #${pull} may still be in GitHub's merge queue.`,
  stillPending: (pull: number) =>
    `GitHub has not finished the merge of #${pull} after an hour, so look there.`,
  unanswered: (pull: number, why: string) =>
    `${why} GitHub did not answer whether it merged #${pull}, so look there.`,
  notUpdated: (pull: number, reason: string) =>
    `GitHub refused the merge of the base that Coppice pushed to #${pull}: ${escapeInline(reason.slice(0, 500))}`,
  notRebaseable: (pull: number) =>
    `GitHub cannot rebase #${pull}, as happens when a merge commit resolved a conflict. Use \`merge\` or \`squash\` as \`land.method\`.`,
  settledRebase: (pull: number, files: string[]) =>
    `#${pull} conflicts in ${fileList(files)}. Coppice would settle that in a merge commit, which GitHub cannot rebase. Rebase the branch by hand, or allow \`merge\` or \`squash\` and name it in \`land.method\`.`,
  outsider: (pull: number) =>
    `The commits of #${pull} come from outside, and would be pushed to this repository, whose CI would run them. \`together.outsiders: true\` allows that.`,
  tooLong: (pull: number) => `#${pull} has waited for a week.`,
};

/** Each follows "waits for". */
export const WAIT_REASONS = {
  behind: (pull: number) => `#${pull} to be brought up to date, after which it needs a new \`/land\``,
  queue: (pulls: number[]) => `the merge queue, which now has ${pullList(pulls)}`,
  parent: (pull: number, parent: number) => `#${parent} to land, since #${pull} is stacked on it`,
  draft: (pull: number) => `#${pull} to be marked ready`,
  retarget: (pull: number) => `GitHub to change the base of #${pull}, which is in one of its own stacks`,
  shown: (pull: number) => `GitHub to show what Coppice has changed on #${pull}`,
  thread: (pull: number) => `the agent of #${pull} to finish its work`,
  base: (base: string) => `${code(base)} to be fixed, since it fails its checks by itself`,
  stillBase: (base: string) => `${code(base)} to stay as it is for one run of the checks`,
  integration: (pull: number) => `the integration PR #${pull} to land`,
  quota: (until: number) => `GitHub's quota to allow all of its merges (until ${formatTime(until)})`,
  github: (pull: number, reason: string) =>
    `GitHub to allow the merge of #${pull}: ${escapeInline(reason.slice(0, 500)).replace(/\.$/, "")}`,
};
