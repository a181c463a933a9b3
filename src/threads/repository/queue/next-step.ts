import {
  getEntry,
  getHead,
  hasEnded,
  hasNews,
  isReady,
  isSent,
  listEntries,
  listRoundEntries,
  withNeeds,
} from "../landings.ts";
import { type Entry, type Integration, MAX_WAIT_MS, type Queue, type Round } from "./documents.ts";

/** Webhooks bring most news. A PR that waits is also looked at again, less often the longer it has waited. */
const POLL_MS = { min: 2000, max: 10 * 60_000, maxInLongQueue: 3600_000 };
const MIN_SHORT_POLL_MS = 250;
/**
 * Before a round's first merge, no look at one of its PRs may be older than the pass by more than this. On a base that
 * keeps moving, those looks would give the next push time to come.
 */
const FRESH_MS = { usual: 30_000, afterRestart: 10 * 60_000 };
/** A round's merges must fit in the share of the quota that is kept for them. */
const MAX_ROUND_SIZE = 50;
/** GitHub refuses a merge for a moment after a push or a new check. After this many refusals, the PR steps aside. */
export const QUICK_TRIES = 3;

export type Step =
  /** Read a PR, and judge it. */
  | { type: "look"; entry: Entry }
  /** Find out whether GitHub has merged it. */
  | { type: "confirm"; entry: Entry }
  | { type: "start-round"; entries: Entry[] }
  | { type: "verify"; round: Round; entries: Entry[] }
  | { type: "open-integration"; round: Round; integration: Integration }
  | { type: "close-integration"; integration: Integration }
  /** `below` are the PRs of its native stack that GitHub merges with it. */
  | { type: "merge"; round: Round; entry: Entry; below: Entry[] }
  | { type: "check-base"; merges: NonNullable<Queue["unverified"]> }
  | { type: "wait"; until: number };

export interface Clock {
  now: number;
  /** When this job began. A PR is merged only after a look by the same job. */
  startedAt: number;
  restoredAt: number;
}

function getNextLook(queue: Queue, entry: Entry, { restoredAt }: Clock): number {
  const { state, lookedAt, joinedAt } = entry;
  if (hasNews(entry) || lookedAt <= restoredAt) return 0;
  if (state.is === "ready") return joinedAt + MAX_WAIT_MS + 1;
  if (state.is === "merging")
    return lookedAt < state.since ? 0 : lookedAt + getShortPoll(lookedAt - state.since);
  const waits = state.is === "waiting" ? state.waits : [];
  const deadline = Math.min(...waits.map(({ until = Infinity }) => until));
  if (waits.some(({ on }) => on === "base")) return deadline;
  if (state.is === "waiting" && waits.every(({ on }) => on === "coppice"))
    return Math.min(deadline, lookedAt + getShortPoll(lookedAt - state.since));
  // All the PRs that wait together cost as many requests as one would.
  const waiting = queue.entries.filter((one) => !hasEnded(one) && one.state.is !== "ready").length;
  const poll = Math.min(POLL_MS.max, Math.max(POLL_MS.min, (lookedAt - joinedAt) / 5));
  return Math.min(deadline, lookedAt + Math.min(POLL_MS.maxInLongQueue, poll * Math.max(1, waiting)));
}

const getShortPoll = (waited: number) => Math.min(POLL_MS.max, Math.max(MIN_SHORT_POLL_MS, waited / 5));

const isDoubtful = ({ seen, refusals = 0 }: Entry) => seen?.isBlocked === true || refusals >= QUICK_TRIES;

/**
 * The PRs of the next round. Those that GitHub may refuse get a round of their own, after the others, so that a refusal
 * does not leave half a set on the base.
 */
function pickRound(queue: Queue): Entry[] {
  const { entries, integration } = queue;
  const members = (integration?.members ?? []).flatMap(({ number }) => getEntry(queue, number) ?? []);
  if (integration?.pull && isReady(integration.pull)) return members;
  const isFree = (entry: Entry) =>
    isReady(entry) && !members.includes(entry) && entry.needs.every((number) => getEntry(queue, number));
  const stacks = entries
    .filter(({ isOnlyNeeded }) => !isOnlyNeeded)
    .map((entry) => withNeeds(queue, entry))
    .filter((stack) => stack.every(isFree));
  const sure = stacks.filter((stack) => !stack.some(isDoubtful));
  const untried = stacks.filter((stack) => stack.every(({ refusals = 0 }) => refusals < QUICK_TRIES));
  const picked = new Set<Entry>();
  for (const stack of [sure, untried].find(({ length }) => length > 0) ?? stacks.slice(0, 1))
    if (picked.size < MAX_ROUND_SIZE) for (const entry of stack) picked.add(entry);
  // GitHub merges a native stack in one step, so nothing may come between its PRs.
  return [...new Set([...picked].flatMap((entry) => listSameStack([...picked], entry)))];
}

function listSameStack(entries: Entry[], entry: Entry): Entry[] {
  const stack = entry.seen?.nativeStack;
  return stack === undefined ? [entry] : entries.filter(({ seen }) => seen?.nativeStack === stack);
}

function isOver(queue: Queue, { pull, members, isOutdated }: Integration): boolean {
  if (pull && isSent(pull)) return false;
  if (isOutdated || (pull ? hasEnded(pull) : !queue.round)) return true;
  return !members.every(({ number, head }) => {
    const entry = getEntry(queue, number);
    return entry && isReady(entry) && getHead(entry) === head;
  });
}

/** Undefined while the round waits for its next PR. */
function continueRound(queue: Queue, round: Round, clock: Clock): Step | undefined {
  const { pass, actedAt } = round;
  const entries = listRoundEntries(queue);
  const { integration } = queue;
  const own = pass?.asOne && integration?.pull ? [integration.pull] : [];
  const fresh = queue.restarts ? FRESH_MS.afterRestart : FRESH_MS.usual;
  const isStale = (entry: Entry) =>
    getNextLook(queue, entry, clock) <= clock.now ||
    (pass !== undefined && actedAt === undefined && entry.lookedAt < pass.at - fresh);
  const stale = [...own, ...entries].find(isStale);
  if (stale) return { type: "look", entry: stale };
  if (!pass) return { type: "verify", round, entries };
  if (pass.asOne && integration && !integration.pull) return { type: "open-integration", round, integration };

  const [next] = [...own, ...entries];
  const group = next ? listSameStack(entries, next) : [];
  const entry = group.at(-1);
  const merged = pass.asOne ? [...own, ...entries] : group;
  if (!entry || !merged.every(isReady)) return undefined;
  const unseen = merged.find(({ lookedAt }) => lookedAt < Math.max(clock.startedAt, pass.at, actedAt ?? 0));
  return unseen
    ? { type: "look", entry: unseen }
    : { type: "merge", round, entry, below: group.slice(0, -1) };
}

/** What to do next for a queue. A queue with nothing left to do does not exist. */
export function nextStep(queue: Queue, clock: Clock): Step {
  const { round, integration, unverified } = queue;
  const open = listEntries(queue).filter((entry) => !hasEnded(entry));
  const findDue = (entries: Entry[]) => entries.find((one) => getNextLook(queue, one, clock) <= clock.now);
  const waitFor = (entries: Entry[]): Step => ({
    type: "wait",
    until: Math.min(
      clock.now + POLL_MS.maxInLongQueue,
      ...entries.map((one) => getNextLook(queue, one, clock)),
    ),
  });

  // Until it is known what the base holds, nothing else can be decided.
  const merging = open.filter(({ state }) => state.is === "merging");
  const unconfirmed = findDue(merging);
  if (merging.length > 0) return unconfirmed ? { type: "confirm", entry: unconfirmed } : waitFor(merging);
  if (integration && isOver(queue, integration)) return { type: "close-integration", integration };

  const step = round && continueRound(queue, round, clock);
  if (step) return step;
  const due = findDue(open);
  if (due) return { type: "look", entry: due };
  // A new round would be verified without what GitHub's merge queue is about to merge.
  if (round || open.some(isSent)) return waitFor(open);
  const entries = pickRound(queue);
  if (entries.length > 0) return { type: "start-round", entries };
  return unverified ? { type: "check-base", merges: unverified } : waitFor(open);
}
