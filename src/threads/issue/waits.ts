import type { Issue, Thread, ThreadRef } from "../model/documents.ts";
import { activeRun, getNextAction, getThread, isSettled, needsHuman } from "../model/state.ts";
import { paragraphs } from "../wording/format.ts";
import { formatResult } from "../wording/prompts/delegation.ts";
import { findParent, followParent } from "./children.ts";
import type { IssueDraft } from "./draft.ts";
import { enqueue, unblock } from "./transitions.ts";

// Threads wait for other threads without occupying a worker: the run ends, and the results start the next.

export const toThreadRef = ({ key }: Issue, { id }: Thread): ThreadRef => ({ repo: key.repo, thread: id });
export const isSameRef = (one: ThreadRef, other: ThreadRef) =>
  one.repo === other.repo && one.thread === other.thread;
export const toIssueKey = ({ repo, thread }: ThreadRef) => ({ repo, number: parseInt(thread) });
export const isLocal = ({ key }: Issue, ref: ThreadRef) =>
  ref.repo === key.repo && parseInt(ref.thread) === key.number;

/** Whether a waiting thread can be given its result. One that needs a person has none until it is settled. */
export function hasResult(thread: Thread): boolean {
  const { hold } = thread;
  if (activeRun(thread)) return false;
  if (!hold) return getNextAction(thread) === "idle";
  return hold.state === "settled" || ("reason" in hold && !needsHuman(thread));
}

export function awaitResult(thread: Thread, ref: ThreadRef): void {
  thread.waits.results = [...(thread.waits.results ?? []).filter((other) => !isSameRef(other, ref)), ref];
}

export function stopAwaiting(thread: Thread, refs: ThreadRef[]): void {
  const rest = thread.waits.results?.filter((other) => !refs.some((ref) => isSameRef(ref, other)));
  thread.waits.results = rest?.length ? rest : undefined;
}

/** Runs after every decision, so no rule can forget it. Parents come before their children in `threads`. */
export function advanceWaits(draft: IssueDraft, stored: Issue | undefined): void {
  const { issue } = draft;
  for (const child of issue.threads) {
    const parent = findParent(issue, child);
    if (!parent) continue;
    const ref = toThreadRef(issue, child);
    const awaited = parent.waits.results?.some((other) => isSameRef(other, ref)) ?? false;
    followParent(draft, child, parent, getThread(stored, parent.id)?.hold, awaited);
    // A child that was restarted, by anyone, owes its next result to its parent.
    if (!awaited && !hasResult(child) && !isSettled(child)) awaitResult(parent, ref);
  }
  for (const thread of issue.threads.toReversed()) deliverResults(draft, thread);
}

/** Once every awaited thread has a result, gives the thread all available results as one message. */
function deliverResults(draft: IssueDraft, thread: Thread): void {
  const { issue } = draft;
  const { results: awaited = [], blocked } = thread.waits;
  const waiting = blocked?.on === "threads";
  if (thread.hold || activeRun(thread) || blocked?.on === "answer" || (awaited.length === 0 && !waiting))
    return;
  const results = awaited.map((ref) => {
    const other = isLocal(issue, ref) ? getThread(issue, ref.thread) : undefined;
    return { ref, text: other ? hasResult(other) && formatResult(other, ref, true) : ref.result };
  });
  const needed = results.filter(({ ref }) => !waiting || blocked.refs.some((other) => isSameRef(other, ref)));
  if (needed.some(({ text }) => !text)) return;

  const finished = results.flatMap(({ ref, text }) => (text ? [ref] : []));
  stopAwaiting(thread, finished);
  const updates = paragraphs(...results.map(({ text }) => text));
  if (waiting && thread.queue[0]) return unblock(thread, updates);
  if (waiting) thread.waits.blocked = undefined;
  enqueue(draft, thread, { origin: "results", by: thread.askedBy, text: "", updates });
}

/** Everything outside the issue that its threads wait for or follow. */
export function listExternalWaits(issue: Issue | undefined): string[] {
  if (!issue) return [];
  return issue.threads
    .filter((thread) => !isSettled(thread))
    .flatMap(({ id, waits: { blocked, results = [] }, planTask }) =>
      [
        ...(blocked?.on === "issues" || blocked?.on === "reviews" ? [blocked.on] : []),
        ...results
          .filter((ref) => !isLocal(issue, ref) && !ref.result)
          .map(({ repo, thread }) => `${repo}/${thread}`),
        ...(planTask?.issue ? ["sub-issue"] : []),
      ].map((what) => `${id} ${what}`),
    );
}
