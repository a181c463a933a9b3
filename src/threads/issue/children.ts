import type { Hold, Issue, Thread } from "../model/documents.ts";
import { getSettleReason, getThread, isSettled, isStoppable, needsHuman } from "../model/state.ts";
import type { IssueDraft } from "./draft.ts";
import { hold, resume, settle } from "./transitions.ts";

// A child works only for its parent, so it is stopped, settled and resumed with the parent.

export const findParent = (issue: Issue, { kind, delegation }: Thread) =>
  kind === "child" ? getThread(issue, delegation?.by.at(-1)?.thread ?? "") : undefined;

/** `before` is the parent's hold before this decision. `awaited`: the parent still awaits the child's result. */
export function followParent(
  draft: IssueDraft,
  child: Thread,
  parent: Thread,
  before: Hold | undefined,
  awaited: boolean,
): void {
  const held = parent.hold;
  if (JSON.stringify(held) === JSON.stringify(before)) return;
  if (held?.state === "settled") return orphan(draft, child);
  if (held && "reason" in held && held.stopped && isStoppable(child, held.byAgent)) hold(child, { ...held });
  if (!held && before && awaited && isHeldWith(child, before)) resume(draft, child, parent.askedBy);
}

function isHeldWith({ hold: own }: Thread, parentHold: Hold): boolean {
  if (own?.state === "settled") return own.why === "orphaned";
  return own?.state === "needs-you" && own.stopped === true && own.since === parentHold.since;
}

function orphan(draft: IssueDraft, child: Thread): void {
  // Reopening the issue must resume the child only if it resumes the parent, so this reason becomes "orphaned".
  if (isSettled(child) && getSettleReason(child) !== "issue-closed") return;
  // Otherwise an agent could release a person's hold by settling and resuming the parent.
  if (!isSettled(child) && needsHuman(child) && isEndedByAgent(draft.issue, child)) return;
  settle(draft, child, "orphaned");
}

function isEndedByAgent(issue: Issue, child: Thread): boolean {
  const parent = findParent(issue, child);
  if (!parent) return false;
  const why = getSettleReason(parent);
  return why === "orphaned" ? isEndedByAgent(issue, parent) : why === "by-agent" || why === "returned";
}
