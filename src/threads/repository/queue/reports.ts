// What a queue says, and what it tidies up, after each change.

import type { EffectRequest } from "../../model/effects.ts";
import type { Result } from "../../model/outcomes.ts";
import * as words from "../../wording/repository/landing.ts";
import { WAIT_REASONS } from "../../wording/repository/landing-reasons.ts";
import { getEntry, getHead, hasEnded, isSent } from "../landings.ts";
import { planTogetherCheck } from "../batches/heads.ts";
import type { Entry, Queue, Request, Wait } from "./documents.ts";

/** A request reports this many waits and departures. Its last comment comes in any case. */
const MAX_SAID = 10;
export const RESTARTS_TO_SAY = 3;
const MAX_TOPIC_LENGTH = 200;
/** Nobody waits for an answer to an approval, so only a long wait is worth a comment, on one PR. */
const APPROVAL_QUIET_MS = 10 * 60_000;

export function say(
  request: Omit<Request, "pulls">,
  topic: string,
  body: string,
  at: number,
  result: Result,
): EffectRequest {
  const { issue, replyTo, lastNotice: after } = request;
  const id = (request.lastNotice = `${request.id}-${topic}`);
  const notice = { id, after, replyTo, body, at, isUrgent: true, ...(replyTo.press && { result }) };
  return { on: issue, effect: { type: "notice", ...notice } };
}

export const listRequested = (queue: Queue, { pulls }: Request) =>
  pulls.flatMap((number) => getEntry(queue, number) ?? []);

const toTopic = (text: string) => text.slice(0, MAX_TOPIC_LENGTH);
const getTopic = ({ topic, text }: Wait) => toTopic(topic ?? text);

/** The reasons for which PRs have left that the request has not reported. They count as reported from now on. */
export function takeReasons(queue: Queue, request: Request): string[] {
  const all = listRequested(queue, request).flatMap(({ state }) => (state.is === "left" && state.why) || []);
  const fresh = [...new Set(all)].filter((why) => !request.said.includes(toTopic(why)));
  request.said.push(...fresh.map(toTopic));
  return fresh;
}

function listWaits(queue: Queue, request: Request, now: number): Wait[] {
  const { pull, members = [] } = queue.integration ?? {};
  const isMember = members.some(({ number }) => request.pulls.includes(number));
  const entries = [...listRequested(queue, request), ...(pull && isMember ? [pull] : [])];
  const isSaid = (topic: string) => queue.requests.some(({ said }) => said.includes(topic));
  const isWorthSaying = (wait: Wait, since: number) =>
    !request.isApproval || (now - since >= APPROVAL_QUIET_MS && !isSaid(getTopic(wait)));
  const waits = entries.flatMap(({ state, joinedAt }) =>
    state.is === "waiting"
      ? state.waits.filter((wait) => isWorthSaying(wait, wait.on === "ci" ? state.since : joinedAt))
      : [],
  );
  const enqueued = entries.filter(({ state }) => state.is === "enqueued").map(({ number }) => number);
  if (enqueued.length > 0 && !request.isApproval)
    waits.push({ on: "ci", text: WAIT_REASONS.queue(enqueued) });
  const still = { on: "base", text: WAIT_REASONS.stillBase(queue.base) } as const;
  const isDue = (entry: Entry) => entry.state.is === "ready" && isWorthSaying(still, entry.joinedAt);
  if ((queue.restarts ?? 0) >= RESTARTS_TO_SAY && entries.some(isDue)) waits.push(still);
  return waits.filter(({ on }) => on !== "coppice");
}

/** Each wait, and each PR that leaves, is reported once. */
export function reportProgress(queue: Queue, request: Request, now: number, more: Wait[] = []) {
  const { said } = request;
  if (said.length >= MAX_SAID) return [];
  const waits = [...listWaits(queue, request, now), ...more];
  const topics = waits.map(getTopic).filter((one) => !said.includes(one));
  said.push(...new Set(topics));
  const texts = topics.length > 0 ? [...new Set(waits.map(({ text }) => text))] : [];
  const reasons = takeReasons(queue, request);
  if (texts.length + reasons.length === 0) return [];
  const states = listRequested(queue, request).map(({ state }) => state.is);
  const hasOthers = states.includes("ready") && states.includes("waiting");
  return [say(request, String(said.length), words.progress(reasons, texts, hasOthers), now, "waiting")];
}

/** A request that has merged something also tells how the base fares, so it waits to know that. */
function isAnswerable(queue: Queue, request: Request): boolean {
  const entries = listRequested(queue, request);
  const { members = [] } = queue.integration ?? {};
  if (!entries.every(hasEnded) || members.some(({ number }) => request.pulls.includes(number))) return false;
  return !queue.unverified || entries.every(({ state }) => state.is === "left");
}

function reportEnd(queue: Queue, request: Request, now: number): EffectRequest[] {
  const entries = listRequested(queue, request);
  const reasons = takeReasons(queue, request);
  const hasLanded = entries.every(({ state }) => state.is === "merged") && queue.result?.passed !== false;
  // GitHub shows the merge. One reply to `/land stop` speaks for all the approvals.
  if (request.isApproval && (hasLanded || entries.some(({ stop }) => stop))) return [];
  return [
    say(request, "ended", words.ended(queue, request, entries, reasons), now, hasLanded ? "done" : "failed"),
  ];
}

/** A green check must not outlive its round, and a head that the queue made needs a verdict if it stays. */
function release(queue: Queue, entry: Entry, installation: number): EffectRequest[] {
  const { number, state, isGreen, update } = entry;
  if (state.is === "merged" || isSent(entry) || queue.round?.pulls.some((one) => one.number === number))
    return [];
  const effects: EffectRequest[] = [];
  const check = words.landingStoppedCheck({ number, head: getHead(entry) });
  if (isGreen) effects.push(planTogetherCheck(installation, check));
  // Its next round may begin before that check is written, which is then skipped.
  if (state.is === "ready") return effects;
  if (update) effects.push({ on: update.issue, effect: { type: "verify-update", thread: update.thread } });
  Object.assign(entry, { isGreen: undefined, update: undefined });
  return effects;
}

/** Answers the requests that have ended, and forgets them. */
export function report(queue: Queue, installation: number, now: number): EffectRequest[] {
  const effects = queue.entries.flatMap((entry) => release(queue, entry, installation));
  const answered = queue.requests.filter((request) => isAnswerable(queue, request));
  for (const request of answered) effects.push(...reportEnd(queue, request, now));
  queue.requests = queue.requests.filter((request) => !answered.includes(request));
  for (const request of queue.requests)
    if (!listRequested(queue, request).every((entry) => hasEnded(entry) || entry.stop))
      effects.push(...reportProgress(queue, request, now));
  const listed = new Set(queue.requests.flatMap(({ pulls }) => pulls));
  queue.entries = queue.entries.filter((entry) => !hasEnded(entry) || listed.has(entry.number));
  return effects;
}
