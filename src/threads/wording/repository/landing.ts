import { code, escapeInline } from "../../../text/markdown/escape.ts";
import { shortSha } from "../../../text/words.ts";
import type { PullHead, TogetherCheck } from "../../model/batch-status.ts";
import { getLandingPulls, type Landing } from "../../repository/landings.ts";
import { bullets, paragraphs } from "../format.ts";
import { formatLog } from "../notices.ts";
import { fileList, formatCappedList, leftToCi, pullList } from "./batch.ts";
import { checkList, despite } from "./landing-checks.ts";

const formatPulls = (pulls: { number: number }[]) => pullList(pulls.map(({ number }) => number));

export const formatLandCommand = (request: { what: string; overlap: boolean; despite: string[] }) =>
  `/land${request.what === "all" ? " all" : ""}${request.overlap ? " --overlap" : ""}${despite(request.despite)}`;

export const started = ({ pulls, base, asOne }: Landing, leftOut?: string) =>
  paragraphs(
    `Landing ${formatPulls(pulls)} on ${code(base)}${asOne ? ", as one integration PR" : ""}, once exactly that set has passed. \`/land stop\` stops it.`,
    leftOut,
  );

export const leftOut = (failures: { number: number; failed: string[] }[]) =>
  `Left out, with what is stacked on ${failures.length > 1 ? "them" : "it"}: ${formatCappedList(
    failures.map(({ number, failed }) => `#${number}, which fails ${checkList(failed)}`),
    10,
  )}. \`/land all --despite <check>\` overrides a check.`;

export const busy = (base: string) =>
  `Another landing on ${code(base)} is under way. Ask again when it has ended, or end it with \`/land stop\`.`;

export const REFUSALS = {
  notOpen: (pull: number) => `#${pull} is not open, so there is nothing to land.`,
  nothingToStop: (base: string) => `No landing on ${code(base)} is under way.`,
  stopped: "The landing was stopped before it began. Nothing was merged.",
  because: (why: string) => `Nothing was merged. ${why}`,
  restored:
    "Coppice was restored from a backup after this landing was asked for. Nothing was merged; `/land` asks again.",
  tooOld: "This `/land` could not be taken up for a week. Nothing was merged; ask again if it still holds.",
  noSuchCheck: (name: string, known: string[]) =>
    `No check on what would land is named ${code(name)}. ${known.length > 0 ? `There ${known.length > 1 ? "are" : "is"} ${checkList(known)}.` : "Leave out `--despite`."}`,
  required: (name: string, base: string) =>
    `GitHub requires ${code(name)} on ${code(base)}, so \`--despite\` cannot override it. Have it pass, or change the branch's rules.`,
  unprovable: (why: string) => `Coppice lands only what it has verified. ${why}`,
  nothingPasses: (base: string) =>
    `No PR for ${code(base)} passes with its batch. Their \`coppice / together\` checks say why.`,
  weakened: (pull: number) =>
    `#${pull} drops tests, or changes what the checks run. If that is intended, \`/accept\` it there, then ask again.`,
  ownChecks: (pull: number) =>
    `#${pull} brings its own checks, and a landing runs those of the base. Once it is accepted, merge it on GitHub.`,
  failingDraft: (pull: number) =>
    `#${pull} is a draft, because its checks do not pass. Its status says what to do. Ask again when they pass.`,
  draft: (pull: number) => `#${pull} is a draft. Mark it ready, then ask again.`,
  working: (pull: number) =>
    `The thread of #${pull} has work on its way. Ask again when it is in review, or \`/stop\` it.`,
  moved: (pull: number) =>
    `#${pull} has new commits from outside this repository. Look at them, then ask again.`,
  pushedAfter: (pull: number) => `#${pull} was pushed to after your comment. Look at it, then ask again.`,
  overlaps: (pairs: { between: string[]; files: string[] }[], command: string) =>
    `${formatCappedList(
      pairs.map(({ between, files }) => `#${between.join(" and #")} both change ${fileList(files)}`),
      5,
    )}. If that is meant, type ${code(command)}.`,
};

export const STOP_REASONS = {
  asked: (by: string) => `${escapeInline(by)} stopped it.`,
  restored: "Coppice was restored from a backup, which cannot know whether this landing is still wanted.",
  pushed: (pull: number) => `#${pull} was pushed to, and its new head is not what was asked for.`,
  closed: (pull: number) => `#${pull} was closed, made a draft or pointed at another branch.`,
  baseMoved: (base: string, tip: string) =>
    `Someone else pushed to ${code(base)}, which is now at ${shortSha(tip)}.`,
  conflict: (pull: number, files: string[]) =>
    `#${pull} conflicts with what is merged before it, in ${fileList(files)}.`,
  fails: (log: string) => paragraphs("Exactly this set fails its checks:", formatLog(log)),
  weakened: (log: string) =>
    paragraphs(
      "This set weakens the checks:",
      formatLog(log),
      "`/verify` on a PR shows whether it is the cause, and `/accept` there accepts it.",
    ),
  threadHeld: (pull: number) =>
    `The thread of #${pull} could not bring its branch up to date. Its status says why.`,
  wouldDiffer: (pull: number) => `Merging #${pull} now would not give the tree that was verified.`,
  differs: (pull: number, real: string, predicted: string) =>
    `After the merge of #${pull} the base has the tree \`${shortSha(real)}\`, and \`${shortSha(predicted)}\` was predicted. That tree is not verified; check the base.`,
  mergedElsewhere: (pull: number, into: string, base: string) =>
    `#${pull} was merged into ${code(into)}, so its work has not reached ${code(base)}. To land that work, land a PR from ${code(into)}.`,
  notOnBase: (pull: number, base: string) =>
    `GitHub reports #${pull} as merged, but ${code(base)} does not have that commit. Check whether someone has force-pushed to it.`,
  nativeStack: (pull: number) =>
    `#${pull} is in one of GitHub's own stacks, which Coppice cannot merge. Merge the stack on GitHub, or choose **Unstack** there and ask again.`,
  workflows: (pull: number) =>
    `#${pull} changes \`.github/workflows\`, and the App lacks the permission \`workflows: write\`. Merge it on GitHub, or give the App that permission; \`coppice doctor\` says where.`,
  dequeued: (pull: number) => `#${pull} left the merge queue unmerged.`,
  queueWantsOurChecks:
    "The merge queue would wait for Coppice's checks, which are not reported on the queue's own commits. Stop requiring them on this branch.",
  notRebaseable: (pull: number) =>
    `GitHub cannot rebase #${pull}, as happens when a merge commit resolved a conflict. Use \`merge\` or \`squash\` as \`land.method\`.`,
  outsider: (pull: number) =>
    `The commits of #${pull} come from outside, and would be pushed to this repository, whose CI would run them. \`together.outsiders: true\` allows that.`,
  tooLong: "It has waited for a week.",
};

export const WAIT_REASONS = {
  behind: (pull: number) => `#${pull} to be brought up to date, after which it needs a new \`/land\``,
  queue: (pulls: number[]) => `the merge queue, which now has ${pullList(pulls)}`,
  github: (pull: number, reason: string) =>
    `GitHub to allow the merge of #${pull}: ${escapeInline(reason.slice(0, 500)).replace(/\.$/, "")}`,
};

export const waiting = (what: string[]) =>
  `The landing waits for ${formatCappedList(what, 10)}. It goes on by itself; \`/land stop\` stops it.`;

export function stopped(landing: Landing, why: string): string {
  const { by, pulls, base } = landing;
  const merged = pulls.filter((pull) => pull.merged);
  const left = pulls.filter((pull) => !pull.merged && !pull.mergedInto);
  const elsewhere = getLandingPulls(landing).flatMap(({ number, mergedInto }) =>
    mergedInto ? `#${number} into ${code(mergedInto)}` : [],
  );
  const unanswered = getLandingPulls(landing).filter(
    (pull) => pull.mergeSentAt !== undefined && !pull.merged,
  );
  const queued = left.filter(({ enqueued }) => enqueued);
  const sentences = [
    merged.length > 0 && `Merged: ${formatPulls(merged)}.`,
    merged.length === 0 &&
      unanswered.length === 0 &&
      `Nothing was merged${elsewhere.length > 0 ? ` into ${code(base)}` : ""}.`,
    elsewhere.length > 0 && `Merged elsewhere: ${formatCappedList(elsewhere, 10)}.`,
    unanswered.length > 0 &&
      `GitHub did not answer whether it merged ${formatPulls(unanswered)}, so look there.`,
    merged.length > 0 &&
      left.length > 0 &&
      `Not merged: ${formatPulls(left)}. What ${code(base)} now holds was not verified without the rest.`,
    queued.length > 0 && `${formatPulls(queued)} may still be in the merge queue.`,
    left.length > 0 && "`/land` starts anew.",
  ];
  return paragraphs(`@${by} The landing has stopped. ${why}`, sentences.filter(Boolean).join(" "));
}

/** It mentions only `verify`, since CI has not run on the merged base yet. */
export function finished(landing: Landing, result: { passed: boolean; log: string }): string {
  const { by, pulls, base, tip } = landing;
  const excused = getLandingPulls(landing).flatMap(({ number, excused: names }) =>
    names?.length ? `${checkList(names)} on #${number}` : [],
  );
  return paragraphs(
    `@${by} Landed ${formatPulls(pulls)}. ${code(base)} is at ${tip}, and ${result.passed ? "passes `verify`." : "**fails `verify`.**"}`,
    excused.length > 0 &&
      `Not passed, but overridden or failing on ${code(base)} too: ${formatCappedList(excused, 10)}.`,
    !result.passed && formatLog(result.log),
  );
}

export const landingStoppedCheck = ({ number, head }: PullHead): TogetherCheck => ({
  number,
  head,
  kind: "unverified",
  fingerprint: "landing stopped",
  text: "It passed for a landing, which has stopped. The landing's comment says why.",
  detail: "",
});

export const PASSED_AS_ONE = "Its pull requests pass `verify` together";
export const integrationTitle = ({ pulls }: Landing) => `Land ${formatPulls(pulls)}`.slice(0, 250);
export const integrationBody = ({ pulls }: Landing, tree: string) =>
  paragraphs(
    `These passed together, as the tree \`${shortSha(tree)}\`:`,
    bullets(pulls.map(({ number, head }) => `#${number} at ${head}`)),
  );
export const provedForLanding = ({ pulls, base, tip, firstTip = tip, proved }: Landing, tree: string) =>
  paragraphs(
    `It is being landed on ${code(base)} at ${shortSha(firstTip)}. Exactly ${formatPulls(pulls)} passed \`verify\`, as the tree \`${shortSha(tree)}\`.`,
    proved?.leftToCi && leftToCi(proved.leftToCi),
  );
export const landedIn = (integration: number) => `This was landed as part of #${integration}.`;
