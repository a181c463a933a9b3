// What the landing queue means for a thread.

import type { Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { isSettled } from "../model/state.ts";
import type { IssueDraft } from "./draft.ts";
import { startPublishing } from "./transitions.ts";

export function onApprovedForLanding(draft: IssueDraft, event: EventOf<"approved-for-landing">): void {
  const { pull: number, commit, by, writtenAt } = event;
  const asked = {
    id: draft.nextId(),
    at: draft.now,
    writtenAt,
    by,
    replyTo: { number },
    pull: { number, commit },
  };
  draft.addEffect({ type: "landing-request", ...asked, what: "approval", overlap: true, despite: [] });
}

/** The queue is about to push a merge of the base. It has verified that, so the thread need not if the PR then merges. */
export function onUpdatedForLanding(
  { stack }: Thread,
  { from, to, settled }: EventOf<"updated-for-landing">,
) {
  const { from: earlier = [], to: last } = stack.cleanMerges ?? {};
  const kept = earlier.slice(0, Math.max(0, [...earlier, last].indexOf(from)));
  stack.cleanMerges = { from: [...kept.slice(-20), from], to };
  if (settled.length > 0) stack.settled = settled;
}

/** The PR has not merged after all, or must show a verdict first. */
export function onUpdateKept(draft: IssueDraft, thread: Thread): void {
  const { stack, pushed, publishing } = thread;
  if (!isSettled(thread) && pushed !== stack.cleanMerges?.to && !publishing.pending)
    startPublishing(draft, thread);
}
