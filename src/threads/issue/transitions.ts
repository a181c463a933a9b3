import { slug } from "../../text/slug.ts";
import { joinComments } from "../answers/rules.ts";
import { noDirections } from "../model/directions.ts";
import type { Hold, HumanHold, Message, SettleReason, Thread } from "../model/documents.ts";
import { COPPICE, getSender } from "../model/senders.ts";
import { activeRun, getFamily, isMerged, lastFinishedRun } from "../model/state.ts";
import { paragraphs } from "../wording/format.ts";
import { formatHoldNotice } from "../wording/notices.ts";
import { NOT_WAITING, saidMeanwhile } from "../wording/prompts/delegation.ts";
import { describeReplaced } from "../wording/prompts/supporting-text.ts";
import { NOBODY_ANSWERED, theyAnswered } from "../wording/questions.ts";
import { keepReply, takeUp } from "./directions.ts";
import type { IssueDraft } from "./draft.ts";

const LETTERS = "abcdefghijklmnopqrstuvwxyz";
export const MAX_THREADS = LETTERS.length;
export const MAX_QUEUED = 20;

/** What a new thread inherits from the thread or PR that it starts from. */
export type Inherited = Partial<
  Pick<Thread, "family" | "label" | "base" | "source" | "work" | "conversation" | "directions" | "stack">
> &
  Pick<Thread, "task" | "kind" | "init" | "name" | "role" | "planTask" | "delegation">;
export type NewThread = Inherited & Pick<Thread, "askedBy" | "agent">;
export type NewMessage = Omit<Message, "id">;

/** The caller must check that the issue has fewer than `MAX_THREADS`. */
export function startThread(draft: IssueDraft, start: NewThread, first?: NewMessage): Thread {
  const message = first ?? { origin: "task", by: start.askedBy, text: "" };
  const { key, threads } = draft.issue;
  const id = `${key.number}-${LETTERS.charAt(threads.length)}`;
  const thread: Thread = {
    ...structuredClone(start),
    id,
    family: start.family ?? id,
    base: { ...start.base },
    branch: `coppice/${id}-${slug(start.name ?? start.task.title)}`,
    directions: structuredClone(start.directions) ?? noDirections(),
    queue: [],
    runs: [],
    stack: { ...start.stack },
    merges: {},
    waits: {},
    worktree: {},
    questions: { queue: [] },
    permissions: {},
    checks: {},
    publishing: {},
    fixes: { rounds: 0 },
    touchedAt: draft.now,
  };
  threads.push(thread);
  enqueue(draft, thread, message);
  // A fork, or a fresh start, needs the first message even if that never ran.
  for (const queued of thread.queue) takeUp(thread, queued);
  return thread;
}

/** An automatic merge stays last in the queue, so that it never runs on half-finished work. */
export function enqueue(draft: IssueDraft, thread: Thread, message: NewMessage): void {
  const automatic = message.merge ? -1 : thread.queue.findIndex(({ merge }) => merge?.automatic);
  thread.queue.splice(automatic < 0 ? thread.queue.length : automatic, 0, { ...message, id: draft.nextId() });
}

export function startPublishing(
  draft: IssueDraft,
  thread: Thread,
  { again = thread.publishing.pending?.again } = {},
): void {
  if (!thread.kind) thread.publishing.pending = { stage: "verify", id: draft.nextId(), again };
}

export function hold(thread: Thread, reason: Hold): void {
  thread.hold = reason;
  const run = activeRun(thread);
  if (run) run.stop ??= "pause";
}

export function settle(draft: IssueDraft, thread: Thread, why: SettleReason): void {
  hold(thread, { state: "settled", since: draft.now, why });
  thread.questions.queue = [];
  if (why === "merged") thread.queue = [];
}

export function settleAsMerged(draft: IssueDraft, thread: Thread): void {
  settle(draft, thread, "merged");
  for (const other of getFamily(draft.issue, thread))
    if (!isMerged(other)) settle(draft, other, "not-picked");
}

/** Puts the thread on hold, and tells the requester in a new comment, since an edit notifies no one. */
export function holdForHuman(
  draft: IssueDraft,
  thread: Thread,
  reason: string,
  message = thread.runs.at(-1)?.message,
  more: Partial<Pick<HumanHold, "state" | "limit">> = {},
): void {
  if (thread.hold) return;
  const held: HumanHold = { state: "needs-you", since: draft.now, reason, ...more };
  hold(thread, held);
  draft.reply(thread, formatHoldNotice(message?.by ?? thread.askedBy, thread, held), message);
}

export const fail = (draft: IssueDraft, thread: Thread, reason: string) =>
  holdForHuman(draft, thread, reason, undefined, { state: "failed" });

/** Ends the hold, and drops the unfinished message. */
export function releaseHold(thread: Thread): void {
  const run = activeRun(thread);
  if (run?.stop && thread.hold) run.stop = "drop";
  if (thread.unfinished) unblock(thread);
  // A dropped restack is still needed. This lets the next check of the stack queue it again.
  if (thread.unfinished?.merge) thread.stack.lastMergeCause = undefined;
  thread.hold = undefined;
  thread.unfinished = undefined;
  if (!run || run.stop) thread.permissions = {};
}

/**
 * Queues a person's message. On a failed or stopped thread, it replaces the unfinished message and includes it as
 * context, and so runs before those that wait. An unfinished message that was only paused, or that has work to redo,
 * still runs first.
 */
export function followUp(draft: IssueDraft, thread: Thread, message: NewMessage): void {
  const waiting = waitingMessage(thread);
  if (waiting && !message.agent) {
    const { by, text, supportingText, replyTo } = message;
    const answers = thread.waits.blocked?.on === "answer";
    const formatUpdate = answers ? theyAnswered : saidMeanwhile;
    keepReply(thread, waiting, message, answers ? thread.runs.at(-1)?.question : undefined);
    Object.assign(waiting, { by, replyTo });
    waiting.inlineComments = joinComments(waiting.inlineComments, message.inlineComments);
    unblock(thread, formatUpdate(getSender(thread, message), paragraphs(text, supportingText)));
    return thread.hold?.state === "limited" ? undefined : resume(draft, thread, by);
  }
  if (thread.hold?.state === "limited") return enqueue(draft, thread, message);
  const left = thread.unfinished ?? (thread.hold && activeRun(thread)?.message);
  if (
    left &&
    (thread.hold?.state === "snoozed" ||
      left.neededWork ||
      left.merge?.oldTip ||
      message.origin === "findings")
  ) {
    enqueue(draft, thread, message);
    return resume(draft, thread, message.by);
  }
  const wasStopped = thread.hold && "reason" in thread.hold && thread.hold.stopped;
  const isHalfDone = thread.queue.some((one) => one.crashes !== undefined || one.neededWork);
  const goesFirst = message.origin === "follow-up" && (left ?? wasStopped) && !isHalfDone;
  releaseHold(thread);
  const replaced = left && describeReplaced(getSender(thread, left), left);
  const next = { ...message, updates: paragraphs(message.updates, replaced) || undefined };
  if (goesFirst) thread.queue.unshift({ ...next, id: draft.nextId() });
  else enqueue(draft, thread, next);
}

/** The message whose run has ended to wait for an answer, or for other threads. */
export const waitingMessage = ({ waits: { blocked }, unfinished, queue }: Thread) =>
  blocked?.on === "answer" || blocked?.on === "threads" ? (unfinished ?? queue[0]) : undefined;

/** Ends such a wait, and adds `updates` to the waiting message. */
export function unblock(
  thread: Thread,
  updates = thread.waits.blocked?.on === "answer" ? NOBODY_ANSWERED : NOT_WAITING,
): void {
  const waiting = waitingMessage(thread);
  if (!waiting) return;
  waiting.updates = paragraphs(waiting.updates, updates);
  thread.waits.blocked = undefined;
}

/** A push or a review releases a thread that only waits for input, but not one that is stopped or half done. */
export function releaseIfAnswered(thread: Thread): void {
  const { hold: held, unfinished, queue } = thread;
  const waits = (held?.state === "needs-you" || held?.state === "failed") && !held.stopped;
  const halfDone = activeRun(thread) ?? unfinished?.crashes ?? unfinished?.neededWork;
  if (waits && halfDone === undefined && queue.length === 0) releaseHold(thread);
}

/** Ends the hold, and continues with whatever is left to do. */
export function resume(draft: IssueDraft, thread: Thread, by: string): void {
  if (thread.hold?.state === "limited" && thread.hold.until > draft.now)
    thread.waits.ignoresUsageLimit = true;
  thread.hold = undefined;
  if (thread.unfinished) thread.queue.unshift(thread.unfinished);
  thread.unfinished = undefined;
  if (activeRun(thread) || thread.queue.length > 0 || thread.publishing.pending) return;
  const finished = lastFinishedRun(thread)?.outcome === "done";
  if (finished && (thread.kind === "home" || thread.proposal)) return;
  if (thread.pull?.state === "open" && (!finished || thread.work?.head === thread.pushed)) return;
  if (finished && !thread.kind) startPublishing(draft, thread);
  else enqueue(draft, thread, { origin: "retry", by, from: COPPICE, text: "" });
}
