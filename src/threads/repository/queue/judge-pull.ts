// What a PR's own state, and its thread's, mean for its place in the queue.

import type { Thread } from "../../model/documents.ts";
import { activeRun, getFamily, isSettled } from "../../model/state.ts";
import { containsClosedPull } from "../../wording/plans.ts";
import { REFUSALS, STOP_REASONS, WAIT_REASONS } from "../../wording/repository/landing-reasons.ts";
import { RULE_STOPS } from "../../wording/repository/landing-rules.ts";
import { needsAcceptance, type TrackedPull } from "../batch.ts";
import { getHead } from "../landings.ts";
import { type Entry, MAX_WAIT_MS, type Queue, type State, type Wait } from "./documents.ts";
import { findClosedPrerequisite, followsFrom } from "./selection.ts";

/** A PR as GitHub shows it, with what Coppice has stored about it. */
export interface ShownPull extends Pick<
  TrackedPull,
  "head" | "base" | "branch" | "draft" | "issue" | "thread"
> {
  state: "open" | "closed" | "merged";
  mergeCommit?: string;
  behind: boolean;
  nativeStack?: number;
  nativeStackBase?: string;
}

export const leave = (why: string): State => ({ is: "left", why });

function isRetargeted({ base }: Queue, entry: Entry, pull: ShownPull): boolean {
  // A task with several prerequisites is retargeted to the next one as each merges.
  const isOnPrerequisite = pull.issue?.threads.some(({ branch }) => branch === pull.base);
  return pull.base !== base && pull.base !== entry.base && !isOnPrerequisite;
}

/** Of a thread and its forks only one may land: the first to join. */
function findAlternative(queue: Queue, entry: Entry, { issue, thread }: ShownPull): number | undefined {
  const place = queue.entries.findIndex(({ number }) => number === entry.number);
  const ahead = queue.entries.filter(({ state }, index) => state.is !== "left" && index < place);
  return (issue && thread ? getFamily(issue, thread) : [])
    .flatMap(({ pull }) =>
      pull && pull.number !== entry.number && !entry.needs.includes(pull.number) ? pull : [],
    )
    .find(({ number }) => ahead.some((other) => other.number === number))?.number;
}

/** Its new state, if the PR itself decides that. Undefined if it is up to the checks and the reviews. */
export function judgePull(
  queue: Queue,
  entry: Entry,
  pull: ShownPull,
  { now, restoredAt }: { now: number; restoredAt: number },
): State | undefined {
  const { number, stop, joinedAt, command } = entry;
  const { thread } = pull;
  if (pull.state === "merged") return { is: "merging", since: now, commit: pull.mergeCommit };
  if (pull.state === "closed") return leave(STOP_REASONS.closed(number));
  const why = joinedAt <= restoredAt ? STOP_REASONS.restored : stop;
  if (why) return leave(entry.state.is === "enqueued" ? STOP_REASONS.stillEnqueued(number, why) : why);
  if (now - joinedAt > MAX_WAIT_MS) return leave(STOP_REASONS.tooLong(number));
  if (isRetargeted(queue, entry, pull)) return leave(STOP_REASONS.retargeted(number));
  if (!followsFrom(pull, entry.head) && !followsFrom(pull, getHead(entry)))
    return leave(STOP_REASONS.pushed(number));

  // GitHub would merge all that is below it, into another branch.
  if ((pull.nativeStackBase ?? queue.base) !== queue.base)
    return leave(STOP_REASONS.longerStack(number, queue.base));
  const alternative = findAlternative(queue, entry, pull);
  if (alternative) return leave(STOP_REASONS.alternative(number, alternative));
  const closed = findClosedPrerequisite(pull);
  if (closed) return leave(containsClosedPull(number, closed.number));
  if (thread?.init) return leave(REFUSALS.ownChecks(number));
  if (needsAcceptance(pull)) return leave(RULE_STOPS.unaccepted(number));
  if (command && pull.draft && !thread?.firstReview)
    return leave((thread?.pull?.isDraftByCoppice ? REFUSALS.failingDraft : REFUSALS.draft)(number));
  if (command && thread && isAgentDue(thread)) return leave(REFUSALS.working(number));
  return thread && isStuck(thread) ? leave(STOP_REASONS.threadHeld(number)) : undefined;
}

const isAgentDue = (thread: Thread) =>
  !thread.hold &&
  (activeRun(thread) !== undefined ||
    thread.firstReview !== undefined ||
    thread.queue.some(({ merge }) => !merge?.automatic));

/** It has a merge or a push to make, and waits for a person. */
const isStuck = ({ hold, unfinished, queue, publishing }: Thread) =>
  hold !== undefined &&
  hold.state !== "settled" &&
  Boolean(unfinished?.merge ?? publishing.pending ?? queue.some(({ merge }) => merge));

export const isThreadsOwn = ({ thread }: ShownPull) => thread !== undefined && !isSettled(thread);

/** What must happen to the PR itself before it can merge. `absent` are the PRs that it needs and that are not in the queue. */
export function listPullWaits(queue: Queue, entry: Entry, pull: ShownPull, absent: number[]): Wait[] {
  const { number, needs } = entry;
  const { thread, head } = pull;
  const waits = absent.map((parent): Wait => ({ on: "people", text: WAIT_REASONS.parent(number, parent) }));
  if (pull.draft) waits.push({ on: "people", text: WAIT_REASONS.draft(number) });
  const mayUpdate = isThreadsOwn(pull) && pull.nativeStack === undefined;
  if (pull.behind && !mayUpdate && !entry.asOne)
    waits.push({ on: "people", text: WAIT_REASONS.behind(number) });
  // Only GitHub may retarget a PR of its own stacks.
  if (pull.nativeStack !== undefined && needs.length === 0 && pull.base !== queue.base)
    waits.push({ on: "coppice", text: WAIT_REASONS.retarget(number) });
  if (!thread || isSettled(thread)) return waits;

  const { parent, cleanMerges } = thread.stack;
  const awaitsRestack = mayUpdate && needs.length === 0 && (parent !== undefined || pull.base !== queue.base);
  const isShownLate =
    head !== thread.pushed && thread.pushed === cleanMerges?.to && cleanMerges?.from.includes(head);
  const isBusy = !thread.hold && (thread.queue.length > 0 || thread.publishing.pending !== undefined);
  if (isAgentDue(thread)) waits.push({ on: "people", text: WAIT_REASONS.thread(number) });
  else if (awaitsRestack || isShownLate || isBusy)
    waits.push({ on: "coppice", text: WAIT_REASONS.thread(number) });
  return waits;
}
