// The rules around one merge: what to do before it, and what GitHub's answers mean.

import type { Settlement } from "../../../text/settled.ts";
import { STOP_REASONS, WAIT_REASONS } from "../../wording/repository/landing-reasons.ts";
import { RULE_STOPS } from "../../wording/repository/landing-rules.ts";
import { listRoundEntries } from "../landings.ts";
import type { QueueChange } from "./changes.ts";
import type { Entry, Queue, State } from "./documents.ts";
import { leave } from "./judge-pull.ts";
import { QUICK_TRIES, type Step } from "./next-step.ts";
import { mayUpdate, putAside, toChange } from "./plan-round.ts";

/** A PR can read as open for this long after its merge. */
export const MERGE_LAG_MS = 15_000;
/** An asynchronous merge that is still pending after this long is given up. */
const MAX_PENDING_MS = 3600_000;
const QUICK_RETRY_MS = 1000;

type MergeStep = Extract<Step, { type: "merge" }>;

interface MergeFacts {
  /** The PR merged into the base's tip. Absent if they conflict. */
  trial?: { tree: string; settled: Settlement[] };
  /** The base wants branches to be up to date, and this one is not. */
  isBehind: boolean;
  toMergeQueue: boolean;
}

export type MergePlan = { do: "retarget" | "update" | "send" } | { do: "give-up"; change: QueueChange };

/** A merge is sent only if GitHub's own merge of that head gives the tree that was predicted. */
export function planMerge(queue: Queue, { round, entry, below }: MergeStep, facts: MergeFacts): MergePlan {
  const { trial, isBehind, toMergeQueue } = facts;
  const { number, seen } = entry;
  const isIntegration = entry === queue.integration?.pull;
  if (seen?.base !== queue.base && below.length === 0) return { do: "retarget" };
  // GitHub's merge queue chooses the order and runs its own checks, so no tree can be predicted.
  if (toMergeQueue && !isIntegration) return { do: "send" };
  const predicted = isIntegration ? round.pass?.tree : round.pulls.find((one) => one.number === number)?.tree;
  if (trial && (toMergeQueue || trial.tree === predicted)) {
    const isSettled = trial.settled.length > 0;
    if ((isSettled || isBehind) && mayUpdate(entry) && !(isSettled && seen?.pushVoidsApproval))
      return { do: "update" };
    if (!isSettled && !(isBehind && isIntegration && !toMergeQueue)) return { do: "send" };
  }
  // A new round on the same tip is worth one try.
  const changes = (isIntegration ? listRoundEntries(queue) : [entry]).map((one) =>
    one.differedOn === queue.tip
      ? toChange(one, { state: leave(STOP_REASONS.wouldDiffer(one.number)) })
      : toChange(one, { differedOn: queue.tip }),
  );
  return { do: "give-up", change: { kind: "round-outdated", changes } };
}

/** Why waiting cannot help, if GitHub's refusal of a merge is of that kind. Its text is all that tells them apart. */
export function explainFinalRefusal(refusal: string, pull: number, base: string): string | undefined {
  if (/`workflows` permission/.test(refusal)) return STOP_REASONS.workflows(pull);
  if (/can.?t be rebased|cannot be rebased/i.test(refusal)) return STOP_REASONS.notRebaseable(pull);
  if (/not authorized to push|cannot update this protected ref|locked branch/i.test(refusal))
    return RULE_STOPS.restricted(base);
  if (
    /(merges|merge commits) are not allowed|must not contain merge commits|cannot be automatically signed/i.test(
      refusal,
    )
  )
    return RULE_STOPS.methodRefused(pull, refusal);
  return /verified signatures|commits to be signed/i.test(refusal)
    ? RULE_STOPS.unsigned(pull, base)
    : undefined;
}

export function judgeRefusal({ base }: Queue, entry: Entry, refusal: string, now: number): QueueChange {
  const { number, stop } = entry;
  const why = stop ?? explainFinalRefusal(refusal, number, base);
  if (why) return { kind: "entries", changes: [toChange(entry, { state: leave(why) })] };
  const refusals = (entry.refusals ?? 0) + 1;
  const text = WAIT_REASONS.github(number, refusal);
  const isQuick = refusals < QUICK_TRIES;
  const wait = isQuick ? { on: "coppice" as const, until: now + QUICK_RETRY_MS } : { on: "people" as const };
  const change = { ...putAside(entry, { ...wait, text }, now), refusals };
  return { kind: "entries", changes: [change], acted: isQuick };
}

export interface ConfirmFacts {
  now: number;
  /** What GitHub says of the merge. With none of these, the PR reads as open or closed. */
  reply: { commit: string } | { refusal: string } | { pending: string } | undefined;
  /** The base's tip, and the merge commit's tree if the base holds that commit. */
  tip: string;
  tree?: string;
  /** The PR's base on GitHub, if it is known to be another branch. */
  mergedInto?: string;
}

/** GitHub calls a PR merged whichever branch took it, so only git can say that it has landed. */
export function judgeConfirmation(queue: Queue, entry: Entry, facts: ConfirmFacts): QueueChange {
  const { number, state, stop, seen } = entry;
  const { now, reply, tip, tree, mergedInto } = facts;
  const set = (next: State): QueueChange => ({
    kind: "entries",
    changes: [toChange(entry, { state: next, lookedAt: now })],
  });
  if (state.is !== "merging") return set(state);
  const waited = now - state.since;
  if (reply && "refusal" in reply) return judgeRefusal(queue, entry, reply.refusal, now);
  if (reply && "pending" in reply)
    return set(waited < MAX_PENDING_MS ? state : leave(STOP_REASONS.stillPending(number)));
  if (reply && tree !== undefined) {
    const stack = listRoundEntries(queue).filter(
      (one) => seen?.nativeStack !== undefined && one.seen?.nativeStack === seen.nativeStack,
    );
    const pulls = stack.at(-1) === entry ? stack.map((one) => one.number) : [number];
    return { kind: "merged", pulls, commit: reply.commit, tree, tip };
  }
  if (mergedInto) return set(leave(STOP_REASONS.mergedElsewhere(number, mergedInto, queue.base)));
  if (waited < MERGE_LAG_MS) return set(state);
  if (reply) return set(leave(STOP_REASONS.notOnBase(number, queue.base)));
  const why = state.wasEnqueued ? STOP_REASONS.dequeued(number) : stop;
  return set(why ? leave(why) : { is: "ready" });
}

/** A PR also leaves GitHub's merge queue by being merged, which moves the base first. */
export function judgeEnqueued(entry: Entry, facts: { isInQueue: boolean; tip: string; now: number }): State {
  const { state, number } = entry;
  if (facts.isInQueue) return state.is === "enqueued" ? state : { is: "enqueued", tip: facts.tip };
  return state.is === "enqueued" && state.tip === facts.tip
    ? leave(STOP_REASONS.dequeued(number))
    : { is: "merging", since: facts.now, wasEnqueued: true };
}
