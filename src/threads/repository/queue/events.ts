import type { ReplyTarget } from "../../model/documents.ts";
import type { EffectRequest } from "../../model/effects.ts";
import { tellPage } from "../../model/presses.ts";
import * as words from "../../wording/repository/landing.ts";
import { REFUSALS, STOP_REASONS, WAIT_REASONS } from "../../wording/repository/landing-reasons.ts";
import { getEntry, getHead, getQueue, hasEnded, isSent, listEntries, wasStopped } from "../landings.ts";
import { applyChange, type QueueChange } from "./changes.ts";
import { drawConsequences } from "./consequences.ts";
import { findStuckPulls, recordDepartures } from "./departures.ts";
import {
  type CommandTime,
  type Entry,
  type Landings,
  MAX_WAIT_MS,
  type PinnedHeads,
  type Queue,
  type Request,
} from "./documents.ts";
import { listRequested, report, reportProgress, say, takeReasons } from "./reports.ts";

const MAX_REQUESTS = 500;

export type LandingEvent =
  | { type: "landing-pinned"; pinned: PinnedHeads }
  | { type: "landing-refused"; id: string }
  /** `note` names the PRs that `/land all` has passed over. */
  | {
      type: "landing-asked";
      base: string;
      tip: string;
      request: Request;
      entries: Entry[];
      asked: CommandTime;
      note?: string;
    }
  /** Without `stop`, it only refuses earlier requests, and the queue goes on. */
  | {
      type: "landing-stop-asked";
      base: string;
      asked: CommandTime;
      stop?: { id: string; by: string; issue: number; replyTo: ReplyTarget };
    }
  /** A webhook says that these PRs, or their checks, have changed. */
  | { type: "landing-news"; pulls: number[] }
  | { type: "queue-changed"; base: string; change: QueueChange }
  | { type: "queue-paused"; base: string; until: number }
  /** The queue's job cannot go on, and cannot ask GitHub what was merged. */
  | { type: "queue-abandoned"; base: string; why: string };

function addEntry(queue: Queue, entry: Entry, now: number): void {
  const known = getEntry(queue, entry.number);
  const isSameHead = known && [known.head, getHead(known), known.update?.commit].includes(entry.head);
  if (known && (isSent(known) || known.state.is === "merged" || (isSameHead && !hasEnded(known)))) {
    // A command for a PR above this one cannot stand in for an approval of it, which may be dismissed.
    if (known.isOnlyNeeded || (entry.command && !entry.isOnlyNeeded)) known.command = entry.command;
    known.isOnlyNeeded &&= entry.isOnlyNeeded;
    if (entry.command) known.despite = entry.despite;
    known.changedAt = now;
    return;
  }
  if (queue.round?.pulls.some(({ number }) => number === entry.number)) queue.round = undefined;
  // Between its look and now, its wait may have ended unnoted, or a PR that it needs may have merged.
  const unnoted = entry.state.is === "waiting" || entry.needs.length > 0 ? { changedAt: now } : {};
  queue.entries = [...queue.entries.filter((other) => other !== known), { ...entry, ...unnoted }];
  for (const other of queue.entries) if (other.needs.includes(entry.number)) other.changedAt = now;
}

function join(document: Landings, event: Extract<LandingEvent, { type: "landing-asked" }>, now: number) {
  const { base, tip, entries, asked, note } = event;
  const request = structuredClone(event.request);
  const { pulls, replyTo, isApproval } = request;
  const queue = getQueue(document, base) ?? { base, tip, requests: [], entries: [] };
  if (wasStopped(document, base, asked))
    return isApproval ? [] : [say(request, "stopped", REFUSALS.stopped, now, "failed")];
  if (queue.requests.length >= MAX_REQUESTS)
    return [say(request, "full", REFUSALS.full(base), now, "failed")];
  if (!document.queues.includes(queue)) document.queues.push(queue);

  const before = queue.entries.filter((entry) => !hasEnded(entry)).map(({ number }) => number);
  for (const entry of entries) addEntry(queue, structuredClone(entry), now);
  if (isApproval && queue.requests.some((other) => pulls.every((one) => other.pulls.includes(one))))
    return [];
  const isRepeated = (other: Request) =>
    other.replyTo.number === replyTo.number && other.pulls.every((number) => pulls.includes(number));
  const replaced = queue.requests
    .filter(isRepeated)
    .flatMap((other) => tellPage(other.replyTo, "done", words.ASKED_AGAIN));
  queue.requests = [...queue.requests.filter((other) => !isRepeated(other)), request];
  drawConsequences(queue, now);
  if (isApproval) return replaced;

  const reasons = takeReasons(queue, request);
  const joined = listRequested(queue, request).filter(({ state }) => state.is !== "left");
  request.pulls = joined.map(({ number }) => number);
  if (joined.length === 0) {
    queue.requests.pop();
    return [...replaced, say(request, "refused", words.refused(reasons, note), now, "failed")];
  }
  const place = before.findIndex((number) => request.pulls.includes(number));
  const ahead = place < 0 ? before : before.slice(0, place);
  return [
    ...replaced,
    say(request, "started", words.joined(base, joined, ahead, reasons, note), now, "waiting"),
  ];
}

/** What GitHub has in hand may still merge, so its fate is left to the job. */
function stopQueue(queue: Queue, why: string, now: number): void {
  for (const entry of listEntries(queue).filter((one) => !hasEnded(one))) {
    entry.stop = why;
    if (isSent(entry)) entry.changedAt = now;
    else entry.state = { is: "left", why };
  }
}

function abandon(queue: Queue, why: string): void {
  for (const entry of listEntries(queue).filter((one) => !hasEnded(one)))
    entry.state = { is: "left", why: isSent(entry) ? STOP_REASONS.unanswered(entry.number, why) : why };
  Object.assign(queue, { round: undefined, integration: undefined, unverified: undefined });
}

function apply(document: Landings, event: LandingEvent, now: number): EffectRequest[] | undefined {
  const isRecent = ({ at }: { at: number }) => now - at <= MAX_WAIT_MS;
  const otherPinned = (id: string) => document.pinned.filter((one) => one.id !== id && isRecent(one));
  const queue = "base" in event ? getQueue(document, event.base) : undefined;

  switch (event.type) {
    case "landing-pinned":
      document.pinned = [...otherPinned(event.pinned.id), event.pinned];
      return [];
    case "landing-refused":
      if (!document.pinned.some(({ id }) => id === event.id)) return undefined;
      document.pinned = otherPinned(event.id);
      return [];
    case "landing-asked":
      document.pinned = otherPinned(event.request.id);
      return join(document, event, now);
    case "landing-stop-asked": {
      const { base, asked, stop } = event;
      const earlier = document.stops.find((one) => one.base === base);
      const at = Math.max(asked.at, earlier?.at ?? 0);
      const writtenAt = Math.max(asked.writtenAt ?? 0, earlier?.writtenAt ?? 0);
      const others = document.stops.filter((one) => one !== earlier && isRecent(one));
      document.stops = [...others, { base, at, writtenAt }];
      if (!stop) return [];
      const reply = (body: string) => [say({ ...stop, said: [] }, "stop", body, now, "done")];
      const tellStopped = (sent: Entry[]) => tellPage(stop.replyTo, "done", words.queueStopped(base, sent));
      if (!queue)
        return document.pinned.some((one) => one.base === base)
          ? tellStopped([])
          : reply(REFUSALS.nothingToStop(base));
      const approved = queue.entries.filter((entry) => !entry.command && !hasEnded(entry));
      stopQueue(queue, STOP_REASONS.asked(stop.by), now);
      const sent = listEntries(queue).filter(isSent);
      const taken = approved.filter(hasEnded);
      return approved.length > 0 ? reply(words.approvalsStopped(base, taken, sent)) : tellStopped(sent);
    }
    case "landing-news": {
      const entries = document.queues
        .flatMap(listEntries)
        .filter(({ number }) => event.pulls.includes(number));
      for (const entry of entries) entry.changedAt = now;
      return entries.length > 0 ? [] : undefined;
    }
    case "queue-changed":
      if (queue) applyChange(queue, event.change, now);
      return queue && [];
    case "queue-paused": {
      if (queue) queue.pausedUntil = event.until;
      const wait = { on: "base", topic: "quota", text: WAIT_REASONS.quota(event.until) } as const;
      const commands = queue?.requests.filter(({ isApproval }) => !isApproval) ?? [];
      return queue && commands.flatMap((request) => reportProgress(queue, request, now, [wait]));
    }
    case "queue-abandoned":
      if (queue) abandon(queue, event.why);
      return queue && [];
  }
}

/** Returns undefined if the event changes nothing. */
export function applyToLandings(
  document: Landings,
  event: LandingEvent & { installation: number },
  now: number,
): EffectRequest[] | undefined {
  const { installation } = event;
  const before = new Map(document.queues.map((queue) => [queue.base, structuredClone(queue)]));
  const wasStuck = findStuckPulls(document);
  const effects = apply(document, event, now);
  if (!effects) return undefined;
  for (const queue of document.queues) {
    const { base } = queue;
    const old = before.get(base);
    if (JSON.stringify(old) === JSON.stringify(queue)) continue;
    drawConsequences(queue, now);
    // Whoever stops a queue wants the answer now, and not after a run of the checks.
    const open = listEntries(queue).filter((entry) => !hasEnded(entry));
    if (open.length === 0 && listEntries(queue).some(({ stop }) => stop)) queue.unverified = undefined;
    recordDepartures(document, queue, now);
    effects.push(...report(queue, installation, now));
    if (old?.round && old.round.id !== queue.round?.id) document.landingsEnded += 1;
    // The queue's job goes on by itself after its own changes.
    if (!event.type.startsWith("queue-")) effects.push({ effect: { type: "land", installation, base } });
  }
  document.queues = document.queues.filter(
    ({ requests, entries, integration }) => requests.length + entries.length > 0 || integration,
  );
  const stuck = findStuckPulls(document);
  for (const pull of new Set([...wasStuck.keys(), ...stuck.keys()]))
    if (wasStuck.get(pull) !== stuck.get(pull))
      effects.push({ effect: { type: "show-stuck", installation, pull } });
  return effects;
}
