// A queue forgets a PR once its request is answered. The digest still has to tell what became of it.

import { cut } from "../../../text/cut.ts";
import { getHead } from "../landings.ts";
import type { Landings, Queue } from "./documents.ts";

const MAX_DEPARTURES = 200;
const MAX_AGE_MS = 30 * 24 * 3600_000;
const MAX_REASON_BYTES = 600;

/** Keeps why a PR had to leave, and the merges of people's PRs. A thread records its own merge. */
export function recordDepartures(document: Landings, { entries }: Queue, now: number): void {
  for (const entry of entries) {
    const { number, title, joinedAt, state, stop, seen } = entry;
    if (document.departures.some((one) => one.number === number && one.joinedAt === joinedAt)) continue;
    document.departures = document.departures.filter((one) => one.number !== number);
    const departure = { number, head: getHead(entry), title, joinedAt, at: now };
    if (state.is === "merged" && seen?.owner !== "thread") document.departures.push(departure);
    // Whoever stopped the queue knows about it.
    if (state.is === "left" && state.why && !stop)
      document.departures.push({ ...departure, why: cut(state.why, MAX_REASON_BYTES) });
  }
  document.departures = document.departures.filter(({ at }) => now - at < MAX_AGE_MS).slice(-MAX_DEPARTURES);
}

/** The heads of the PRs that had to leave a queue, or that wait in one for a person, by their numbers. */
export function findStuckPulls({ departures, queues }: Landings): Map<number, string> {
  const left = departures.filter(({ why }) => why !== undefined);
  const waiting = queues
    .flatMap(({ entries }) => entries)
    .filter(({ state }) => state.is === "waiting" && state.waits.some(({ on }) => on === "people"));
  return new Map([...left, ...waiting].map(({ number, head }) => [number, head]));
}
