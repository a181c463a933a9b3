import { code } from "../../../text/markdown/escape.ts";
import type { Settlement } from "../../../text/settled.ts";
import { shortSha } from "../../../text/words.ts";
import type { PullHead, TogetherCheck } from "../../model/batch-status.ts";
import type { Entry, Queue, Request, Round } from "../../repository/queue/documents.ts";
import { bullets, paragraphs, withRest } from "../format.ts";
import { formatLog } from "../notices.ts";
import { formatCappedList, leftToCi, pullList } from "./batch.ts";
import { checkList, despite } from "./landing-checks.ts";
import { formatSettled } from "./settled.ts";

const MAX_REASONS = 10;

const formatPulls = (pulls: { number: number }[]) => pullList(pulls.map(({ number }) => number));

export const formatLandCommand = (request: { what: string; overlap: boolean; despite: string[] }) =>
  `/land${request.what === "all" ? " all" : ""}${request.overlap ? " --overlap" : ""}${despite(request.despite)}`;

const listReasons = (reasons: string[]) =>
  withRest(reasons.slice(0, MAX_REASONS), reasons.length, (rest) => `There are ${rest} more reasons.`);

export function joined(base: string, entries: Entry[], ahead: number[], reasons: string[], note?: string) {
  const asOne = entries.some((entry) => entry.asOne) ? ", as one integration PR" : "";
  const place =
    ahead.length > 0
      ? `number ${ahead.length + 1} in the queue, after ${pullList(ahead)}`
      : "first in the queue";
  return paragraphs(
    `Landing ${formatPulls(entries)} on ${code(base)}${asOne}. This is ${place}. Only what has passed together is merged; \`/land stop\` empties the queue.`,
    reasons.length > 0 && "Left out, with what is stacked on it:",
    ...listReasons(reasons),
    note,
  );
}

export const refused = (reasons: string[], note?: string) =>
  `Nothing was merged. ${paragraphs(...listReasons(reasons), note)}`;

export const passedOver = (pulls: number[]) =>
  `Left out, because they have not passed together with the other PRs: ${pullList(pulls)}. \`coppice / together\` says why.`;

export const notShownAsReady = (pulls: number[]) =>
  `Left out, because they are not ready: ${pullList(pulls)}. The dashboard's page Batches says why.`;

export const progress = (reasons: string[], waits: string[], hasOthers: boolean) =>
  paragraphs(
    reasons.length > 0 &&
      `The landing goes on without what cannot land. ${paragraphs(...listReasons(reasons))}`,
    waits.length > 0 &&
      `The landing waits for ${formatCappedList(waits, 10)}. It goes on by itself${hasOthers ? ", and what can land without that goes first" : ""}; \`/land stop\` stops it.`,
  );

export const ASKED_AGAIN = "The same landing was asked for again, and goes on as that request.";

const alreadySent = (sent: Entry[]) =>
  sent.length > 0 && `GitHub already has ${formatPulls(sent)} to merge, which Coppice cannot call back.`;

export const queueStopped = (base: string, sent: Entry[]) =>
  paragraphs(`Stopped the landing queue of ${code(base)}.`, alreadySent(sent));

export const approvalsStopped = (base: string, taken: Entry[], sent: Entry[]) =>
  paragraphs(
    taken.length > 0 &&
      `Took the approved ${formatPulls(taken)} out of the landing queue of ${code(base)}. A new approval, or \`/land\`, brings a PR back.`,
    alreadySent(sent),
  );

/** It mentions only `verify`, since CI has not run on the merged base yet. */
function describeBase({ base, result }: Queue): string {
  if (result?.passed === undefined) return `${code(base)} was not tested as it is now.`;
  return `${code(base)} is at ${result.tip}, and ${result.passed ? "passes its checks." : "**fails its checks.**"}`;
}

const describeSettled = (settled: Settlement[]) =>
  settled.length > 0 && `Conflicts settled with no agent: ${formatSettled(settled)}.`;

export function ended(
  queue: Queue,
  { by, isApproval }: Request,
  entries: Entry[],
  reasons: string[],
): string {
  const mention = by && `@${by} `;
  const merged = entries.filter(({ state }) => state.is === "merged");
  const left = entries.filter((entry) => !merged.includes(entry));
  const why = paragraphs(...listReasons(reasons));
  if (merged.length === 0 && isApproval)
    return paragraphs(
      `This has left the landing queue. ${why}`,
      "A new approval, or `/land`, brings it back.",
    );
  if (merged.length === 0)
    return paragraphs(
      `${mention}The landing has stopped. ${why}`,
      `Nothing was merged into ${code(queue.base)}. \`/land\` tries again.`,
    );
  const excused = merged.flatMap(({ number, seen }) =>
    seen?.excused?.length ? `${checkList(seen.excused)} on #${number}` : [],
  );
  return paragraphs(
    `${mention}Landed ${formatPulls(merged)}. ${describeBase(queue)}`,
    queue.result?.passed === false && formatLog(queue.result.log),
    queue.result?.leftToCi && leftToCi(queue.result.leftToCi),
    describeSettled(merged.flatMap(({ settled = [] }) => settled)),
    excused.length > 0 &&
      `Not passed, but overridden or failing on ${code(queue.base)} too: ${formatCappedList(excused, 10)}.`,
    left.length > 0 && `Not merged: ${formatPulls(left)}. ${why}`.trim(),
  );
}

export const landingStoppedCheck = ({ number, head }: PullHead): TogetherCheck => ({
  number,
  head,
  kind: "unverified",
  fingerprint: "landing stopped",
  text: "It passed in the landing queue, and was not merged then.",
  detail: "",
});

export const PASSED_AS_ONE = "Its pull requests pass `verify` together";
export const integrationTitle = (pulls: PullHead[]) => `Land ${formatPulls(pulls)}`.slice(0, 250);
export const integrationBody = (pulls: PullHead[], tree: string, settled: Settlement[]) =>
  paragraphs(
    `These passed together, as the tree \`${shortSha(tree)}\`:`,
    bullets(pulls.map(({ number, head }) => `#${number} at ${head}`)),
    describeSettled(settled),
  );
export const provedForLanding = (base: string, { pulls, firstTip, pass }: Round) =>
  paragraphs(
    `It is being landed on ${code(base)} at ${shortSha(firstTip)}. Exactly ${formatPulls(pulls)} passed \`verify\`, as the tree \`${shortSha(pass?.tree ?? "")}\`.`,
    pass?.leftToCi && leftToCi(pass.leftToCi),
  );
export const landedIn = (integration: number, settled: Settlement[]) =>
  paragraphs(`This was landed as part of #${integration}.`, describeSettled(settled));
