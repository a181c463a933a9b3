import { short } from "../../config/words.ts";
import type { Landing } from "../repositories.ts";
import { code, inline } from "../text/inert.ts";
import { fileList, listOf, pullList } from "./batch.ts";
import { paragraphs } from "./figures.ts";
import { logOf } from "./notices.ts";

const numbersOf = (pulls: { number: number }[]) => pullList(pulls.map(({ number }) => number));

export const started = ({ pulls, base, asOne }: Landing) =>
  `Landing ${numbersOf(pulls)} on ${code(base)}${asOne ? ", as one integration PR" : ""}, once exactly that set has passed. \`/land stop\` stops it.`;
export const busy = (base: string) =>
  `Another landing on ${code(base)} is under way. Ask again when it has ended, or end it with \`/land stop\`.`;

export const REFUSALS = {
  notOpen: (pull: number) => `#${pull} is not open, so there is nothing to land.`,
  nothingToStop: (base: string) => `No landing on ${code(base)} is under way.`,
  stopped: "The landing was stopped before it began. Nothing was merged.",
  unprovable: (why: string) => `Coppice lands only what it has verified. ${why}`,
  nothingPasses: (base: string) =>
    `No PR for ${code(base)} passes with its batch. Their \`coppice / together\` checks say why.`,
  draft: (pull: number) => `#${pull} is a draft. Mark it ready, then ask again.`,
  working: (pull: number) =>
    `The thread of #${pull} has work on its way. Ask again when it is in review, or \`/stop\` it.`,
  moved: (pull: number) =>
    `#${pull} has new commits from outside this repository. Look at them, then ask again.`,
  overlaps: (pairs: { between: string[]; files: string[] }[], all: boolean) =>
    `${listOf(
      pairs.map(({ between, files }) => `#${between.join(" and #")} both change ${fileList(files)}`),
      5,
    )}. If that is meant, type \`/land ${all ? "all " : ""}--overlap\`.`,
};

export const STOPS = {
  asked: (by: string) => `${inline(by)} stopped it.`,
  pushed: (pull: number) => `#${pull} was pushed to, and its new head is not what was asked for.`,
  closed: (pull: number) => `#${pull} was closed, made a draft or pointed at another branch.`,
  baseMoved: (base: string, tip: string) =>
    `Someone else pushed to ${code(base)}, which is now at ${short(tip)}.`,
  conflict: (pull: number, files: string[]) =>
    `#${pull} conflicts with what is merged before it, in ${fileList(files)}.`,
  fails: (log: string) => paragraphs("Exactly this set fails its checks:", logOf(log)),
  stuck: (pull: number) =>
    `The thread of #${pull} could not bring its branch up to date. Its status says why.`,
  wouldDiffer: (pull: number) => `Merging #${pull} now would not give the tree that was verified.`,
  differs: (pull: number, real: string, predicted: string) =>
    `After the merge of #${pull} the base has the tree \`${short(real)}\`, and \`${short(predicted)}\` was predicted. That tree is not verified; check the base.`,
  dequeued: (pull: number) => `#${pull} left the merge queue unmerged.`,
  noMethod: (method: string) => `The repository does not allow ${code(method)}, which \`land.method\` names.`,
  queueWantsOurChecks:
    "The merge queue would wait for Coppice's checks, which are not reported on the queue's own commits. Stop requiring them on this branch.",
  notRebaseable: (pull: number) =>
    `GitHub cannot rebase #${pull}, as happens when a merge commit resolved a conflict. Use \`merge\` or \`squash\` as \`land.method\`.`,
  outsider: (pull: number) =>
    `The commits of #${pull} come from outside, and would be pushed to this repository, whose CI would run them. \`together.outsiders: true\` allows that.`,
  tooLong: "It has waited for a week.",
};

export const WAITS = {
  checks: (pull: number, names: string[]) =>
    `the required check${names.length > 1 ? "s" : ""} ${listOf(names.map(code))} on #${pull}`,
  review: (pull: number) => `an approving review of #${pull}`,
  changes: (pull: number) => `the review of #${pull} that requests changes to be withdrawn`,
  behind: (pull: number) => `#${pull} to be brought up to date, after which it needs a new \`/land\``,
  queue: (pulls: number[]) => `the merge queue, which now has ${pullList(pulls)}`,
  github: (pull: number, reason: string) =>
    `GitHub to allow the merge of #${pull}: ${inline(reason.slice(0, 500)).replace(/\.$/, "")}`,
};

export const waiting = (what: string[]) =>
  `The landing waits for ${listOf(what, 10)}. It goes on by itself; \`/land stop\` stops it.`;

export function stopped({ by, pulls, base }: Landing, why: string): string {
  const [merged, left] = [pulls.filter((pull) => pull.merged), pulls.filter((pull) => !pull.merged)];
  const state =
    merged.length === 0
      ? "Nothing was merged."
      : `Merged: ${numbersOf(merged)}.${left.length > 0 ? ` Not merged: ${numbersOf(left)}. What ${code(base)} now holds was not verified without the rest.` : ""}`;
  const queued = left.filter(({ enqueued }) => enqueued);
  return paragraphs(
    `@${by} The landing has stopped. ${why}`,
    `${state}${queued.length > 0 ? ` ${numbersOf(queued)} may still be in the merge queue.` : ""}${left.length > 0 ? " `/land` starts anew." : ""}`,
  );
}

export function finished(
  { by, pulls, base, tip }: Landing,
  result: { tree: string; passed: boolean; log: string },
): string {
  const verdict = result.passed ? "passed the checks." : "**fails the checks.**";
  return paragraphs(
    `@${by} Landed ${numbersOf(pulls)}. ${code(base)} is at ${tip}, and its tree \`${short(result.tree)}\` ${verdict}`,
    !result.passed && logOf(result.log),
  );
}

export const integrationTitle = ({ pulls }: Landing) => `Land ${numbersOf(pulls)}`.slice(0, 250);
export const integrationBody = ({ pulls }: Landing, tree: string) =>
  paragraphs(
    `These passed together, as the tree \`${short(tree)}\`:`,
    pulls.map(({ number, head }) => `- #${number} at ${head}`).join("\n"),
  );
export const provedForLanding = ({ pulls, base }: Landing, tree: string) =>
  `It is being landed on ${code(base)}. Exactly ${numbersOf(pulls)} passed, as the tree \`${short(tree)}\`.`;
export const landedIn = (integration: number) => `This was landed as part of #${integration}.`;
