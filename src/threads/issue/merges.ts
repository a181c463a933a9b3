import type { Merge, Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { activeRun, getNextAction, isSettled } from "../model/state.ts";
import { outOfRounds } from "../wording/notices.ts";
import type { IssueDraft } from "./draft.ts";
import { restackOn } from "./summary.ts";
import {
  enqueue,
  holdForHuman,
  releaseIfAnswered,
  settle,
  settleAsMerged,
  startPublishing,
} from "./transitions.ts";

export function addToBatch(
  { issue, now }: IssueDraft,
  entry: { pull: number; commit?: string; byLabel?: boolean },
): void {
  issue.addedToBatch = [
    ...(issue.addedToBatch ?? []).filter(({ pull }) => pull !== entry.pull),
    { ...entry, at: now },
  ];
}

/** GitHub takes the work only once it has the base's workflows. */
function mergeBeforePush(draft: IssueDraft, thread: Thread, merge: Merge): void {
  if (getNextAction(thread) !== "publish") return;
  thread.publishing.workflowMerges = (thread.publishing.workflowMerges ?? 0) + 1;
  // If the merge cannot be made, the work is checked and pushed again, by a new job.
  startPublishing(draft, thread);
  const others = thread.queue.filter((message) => message.merge?.automatic !== "workflows");
  const id = draft.nextId();
  thread.queue = [{ id, origin: "merge", by: thread.askedBy, text: "", merge, crashes: 0 }, ...others];
}

/** The PR that the thread is stacked on has moved or merged, or its base must be merged in for a landing, a push or CI. */
export function onBaseMoved(
  draft: IssueDraft,
  thread: Thread,
  { parent, merge, cause }: Pick<EventOf<"base-moved">, "parent" | "merge" | "cause">,
) {
  if (merge?.automatic === "workflows") return mergeBeforePush(draft, thread, merge);
  if (isSettled(thread) || thread.stack.needsRetarget || (merge && thread.stack.lastMergeCause === cause))
    return;
  thread.stack.parent = parent;
  if (!merge) return;
  releaseIfAnswered(thread);
  thread.stack.lastMergeCause = cause;
  enqueue(draft, thread, { origin: "merge", by: thread.askedBy, text: "", merge });
}

/** A merge that needed no agent. */
export function onMergedIn(draft: IssueDraft, thread: Thread, event: EventOf<"merged-in">): void {
  const [message] = thread.queue;
  if (message?.id !== event.message || getNextAction(thread) !== "run") return;
  thread.queue.shift();
  const { work, pushed, hasPersonsWork, base, parent, from, settled } = event;
  const needsRetarget = thread.stack.needsRetarget || thread.base.branch !== base.branch || undefined;
  const earlier = thread.stack.cleanMerges?.to === from ? thread.stack.cleanMerges.from : [];
  const cleanMerges = message.merge?.choices
    ? undefined
    : { from: [...earlier.slice(-20), from], to: work.head };
  Object.assign(thread, { work, pushed, hasPersonsWork, base });
  restackOn(thread, parent, message.merge);
  thread.stack = { ...thread.stack, needsRetarget, cleanMerges };
  thread.merges = { ...thread.merges, unresolved: undefined, choices: undefined, settled };
  const isPlainCopy = !thread.pull && thread.runs.length === 0 && !needsRetarget && work.head === from;
  if (isPlainCopy && thread.queue.length === 0) settle(draft, thread, "up-to-date");
  else if (needsRetarget || work.head !== pushed) startPublishing(draft, thread);
  if (message.replyTo) draft.say(event.say, message.replyTo);
}

export function onMergeDeclined(draft: IssueDraft, thread: Thread, event: EventOf<"merge-declined">): void {
  const [message] = thread.queue;
  if (message?.id !== event.message) return;
  thread.queue.shift();
  if (event.isPutOff) thread.stack.lastMergeCause = undefined;
  if (event.say) draft.reply(thread, event.say, message);
}

/** An automatic merge uses a fix round only if it needs the agent. Returns false if no round is left. */
export function useFixRound(draft: IssueDraft, thread: Thread, problem: string): boolean {
  const [message] = thread.queue;
  if (!message?.merge?.automatic) return true;
  const { rounds } = draft.issue.config.autofix;
  if (message.merge.automatic === "repair") thread.fixes.repaired = thread.pushed;
  // It is no longer automatic: either its round is counted now, or a person resumes it.
  message.merge.automatic = undefined;
  if (thread.fixes.rounds < rounds) {
    thread.fixes.rounds += 1;
    return true;
  }
  thread.unfinished = thread.queue.shift();
  holdForHuman(draft, thread, outOfRounds(rounds, problem), message);
  return false;
}

/** Its commits reached the base in an integration PR, which GitHub may not count as its merge. */
export function onLanded(draft: IssueDraft, thread: Thread, integration: number): void {
  if (!thread.pull) return;
  thread.pull.state = "merged";
  thread.stack.parent = undefined;
  thread.stack.landedIn = integration;
  settleAsMerged(draft, thread);
}

/** Nobody has to act on it, so only the agent and the status are told. */
export function onCollided(thread: Thread, { other, files }: EventOf<"collided">): void {
  const run = activeRun(thread);
  if (!run || run.collisions?.some((known) => known.other === other)) return;
  run.collisions = [...(run.collisions ?? []), { other, files }];
}
