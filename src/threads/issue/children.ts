import type { Hold, Issue, Thread } from "../model/documents.ts";
import type { IssueDraft } from "./draft.ts";
import { hold, resume, settle } from "./transitions.ts";
import { isSettled, isStoppable, needsHuman, getThread } from "../model/state.ts";

// A child works only for its parent. What stops or ends the parent does the same to it, and the two go on together.

export const findParent = (issue: Issue, { kind, delegation }: Thread) =>
  kind === "child" ? getThread(issue, delegation?.by.at(-1)?.thread ?? "") : undefined;

interface ParentChange {
  parent: Thread;
  /** The parent's hold before this decision. */
  before: Hold | undefined;
  /** Whether the parent is still to be told the child's result. */
  awaited: boolean;
}

export function followParent(
  draft: IssueDraft,
  child: Thread,
  { parent, before, awaited }: ParentChange,
): void {
  const held = parent.hold;
  if (JSON.stringify(held) === JSON.stringify(before)) return;
  if (held?.state === "settled") return orphan(draft, child);
  if (held && "reason" in held && held.stopped && isStoppable(child, held.byAgent)) hold(child, { ...held });
  if (!held && before && awaited && isHeldWith(child, before)) resume(draft, child, parent.askedBy);
}

function isHeldWith({ hold: own }: Thread, parents: Hold): boolean {
  if (own?.state === "settled") return own.why === "orphaned";
  return own?.state === "needs-you" && own.stopped === true && own.since === parents.since;
}

function orphan(draft: IssueDraft, child: Thread): void {
  const { hold: own } = child;
  // Reopening the issue takes up the parent, if it may, and the child only with it.
  if (isSettled(child) && !(own?.state === "settled" && own.why === "issue-closed")) return;
  // An agent could otherwise lift a person's hold, by settling the parent and taking it up again.
  if (!isSettled(child) && needsHuman(child) && isEndedByAgent(draft.issue, child)) return;
  settle(draft, child, "orphaned");
}

function isEndedByAgent(issue: Issue, child: Thread): boolean {
  const parent = findParent(issue, child);
  if (parent?.hold?.state !== "settled") return false;
  const { why } = parent.hold;
  return why === "orphaned" ? isEndedByAgent(issue, parent) : why === "by-agent" || why === "returned";
}
