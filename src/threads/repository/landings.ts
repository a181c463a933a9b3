// What can be read from the landing queues.

import type { CommandTime, Entry, Landings, Queue } from "./queue/documents.ts";

type Queues = Pick<Landings, "queues"> | undefined;

export const getQueue = (document: Queues, base: string) => document?.queues.find((one) => one.base === base);

/** Its PRs, after the integration PR if there is one. */
export const listEntries = ({ entries, integration }: Queue): Entry[] =>
  integration?.pull ? [integration.pull, ...entries] : entries;

export const getEntry = (queue: Queue, number: number) =>
  listEntries(queue).find((entry) => entry.number === number);

export const hasEnded = ({ state }: Entry) => state.is === "merged" || state.is === "left";

export const isReady = ({ state }: Entry) => state.is === "ready";

/** Something may have changed since the last look at it began. */
export const hasNews = ({ changedAt = -1, lookedAt }: Entry) => changedAt >= lookedAt;

/** GitHub has it in hand, so it may merge whatever Coppice decides. */
export const isSent = ({ state }: Entry) => state.is === "merging" || state.is === "enqueued";

/** The head to verify and merge: the one that was asked for, or what Coppice's own merges have made of it. */
export const getHead = ({ seen, head }: Entry) => seen?.head ?? head;

/** The PRs of the present round that GitHub has neither merged nor queued. */
export const listRoundEntries = (queue: Queue): Entry[] =>
  (queue.round?.pulls ?? [])
    .flatMap(({ number }) => getEntry(queue, number) ?? [])
    .filter(({ state }) => state.is !== "merged" && state.is !== "enqueued");

/** A PR and all in the queue that it needs, in the order of their merges. */
export function withNeeds(queue: Queue, entry: Entry, found = new Set<Entry>()): Entry[] {
  if (found.has(entry)) return [];
  found.add(entry);
  const needed = entry.needs.flatMap((number) => getEntry(queue, number) ?? []);
  return [...needed.flatMap((one) => withNeeds(queue, one, found)), entry];
}

/** Comments on different PRs can arrive out of order, so a stop counts if it is later by either clock. */
export function wasStopped(document: Landings | undefined, base: string, { at, writtenAt }: CommandTime) {
  const stop = document?.stops.find((one) => one.base === base);
  return stop !== undefined && (stop.at >= at || (stop.writtenAt ?? 0) > (writtenAt ?? Infinity));
}

/** Whether a `/land all` for this base has yet to join the queue. */
export const hasPendingRequest = (document: Landings | undefined, base: string) =>
  document?.pinned.some((one) => one.base === base && !wasStopped(document, base, one)) ?? false;

export const canStop = (document: Landings | undefined, base: string): boolean => {
  const queue = getQueue(document, base);
  const entries = queue ? listEntries(queue) : [];
  return hasPendingRequest(document, base) || entries.some((entry) => !hasEnded(entry) && !entry.stop);
};

/** The PR is in a round, or is an integration PR. The queue then writes its `coppice / together`. */
export const isLanding = (document: Queues, number: number): boolean =>
  (document?.queues ?? []).some(
    ({ round, integration }) =>
      integration?.pull?.number === number || round?.pulls.some((pull) => pull.number === number),
  );

/** A round has merged only some of its PRs, so the base is about to change again. */
export function isMerging(document: Queues, base: string): boolean {
  const queue = getQueue(document, base);
  return queue?.round?.actedAt !== undefined && queue.tip !== queue.round.firstTip;
}

/** The owner of a queue's trials: its round, or else the check of what it has merged. */
export function getLandingOwner({ round, unverified }: Queue): string | undefined {
  const id = round?.id ?? unverified?.to;
  return id && `landing-${id}`;
}

export const listLandingOwners = (document: Queues) =>
  (document?.queues ?? []).flatMap((queue) => {
    const owner = getLandingOwner(queue);
    return owner ? { owner, base: queue.base } : [];
  });
