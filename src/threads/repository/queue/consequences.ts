// What follows from any change of a queue. A round ends as soon as its pass would no longer hold for what it merges.

import { getEntry, getHead, hasEnded, isSent, listRoundEntries, withNeeds } from "../landings.ts";
import type { Entry, Queue, Round } from "./documents.ts";

/** A PR that leaves takes along those that cannot land without it, and those that were there only for it. */
function followLeavers(queue: Queue, now: number) {
  const { entries, integration } = queue;
  const isFree = (entry: Entry) => !hasEnded(entry) && !isSent(entry);
  const { state } = integration?.pull ?? {};
  for (const { number } of state?.is === "left" ? (integration?.members ?? []) : []) {
    const member = getEntry(queue, number);
    if (member && state && isFree(member)) member.state = state;
  }
  for (const entry of entries.filter(isFree)) {
    const left = withNeeds(queue, entry).filter((one) => one.state.is === "left");
    if (entry.command && left.length > 0) entry.state = { is: "left" };
    // An approval stands while the PR below is repaired.
    else if (entry.state.is === "ready" && left.some(({ number }) => entry.needs.includes(number)))
      entry.changedAt = now;
  }
  const wanted = entries
    .filter((entry) => !entry.isOnlyNeeded && !hasEnded(entry))
    .flatMap((entry) => withNeeds(queue, entry));
  for (const entry of entries) if (isFree(entry) && !wanted.includes(entry)) entry.state = { is: "left" };
}

function staysInRound({ actedAt, pass, pulls }: Round, entry: Entry): boolean {
  const { state, number } = entry;
  if (state.is === "left") return false;
  // Once it has passed, each merge compares the trees, so Coppice's own update of a head does no harm.
  if (!pass && pulls.some((pull) => pull.number === number && pull.head !== getHead(entry))) return false;
  if (state.is !== "waiting") return true;
  return actedAt !== undefined && state.waits.every(({ on }) => on === "ci" || on === "coppice");
}

/** Draws the consequences of a change, so that no change can forget one. */
export function drawConsequences(queue: Queue, now: number): void {
  followLeavers(queue, now);
  const { round, integration } = queue;
  if (!round) return;
  const own = round.pass?.asOne && integration?.pull ? [integration.pull] : [];
  const [next, ...rest] = [...own, ...listRoundEntries(queue)];
  const waitsForMergeQueue = (entry: Entry) =>
    withNeeds(queue, entry).some(({ state }) => state.is === "enqueued");
  if ([next, ...rest].some((entry) => entry?.state.is === "merging")) return;
  if (!next || hasEnded(next) || waitsForMergeQueue(next)) queue.round = undefined;
  else if (![next, ...rest].every((entry) => staysInRound(round, entry))) queue.round = undefined;
}
