import type { Thread } from "../model/documents.ts";
import type { AdoptedPull } from "../model/inputs.ts";
import { activeRun, workAt } from "../model/state.ts";
import { adoptedPull } from "../wording/base-changes.ts";
import type { IssueDraft } from "./draft.ts";
import { startPublishing } from "./transitions.ts";

/** After a restore, the PR is the result of the work that the backup shows as in progress, so that work is not redone. */
export function adoptPull(draft: IssueDraft, thread: Thread, pull: AdoptedPull): void {
  if (thread.pull && thread.pull.number >= pull.number) return;
  const { number, branch, head, base, isDraftByCoppice, hasPersonsWork, isOlder } = pull;
  const work = workAt(head);
  const run = activeRun(thread);
  if (run) Object.assign(run, { endedAt: draft.now, outcome: "interrupted", work });
  const queue = thread.queue.filter(
    ({ origin, text }) => (origin !== "task" && origin !== "fork") || (isOlder && text !== ""),
  );
  Object.assign(thread, {
    pull: { number, state: "open", head, base, isDraftByCoppice, adopted: head, at: draft.now },
    base: { ...thread.base, branch: base },
    branch,
    work,
    pushed: head,
    hasPersonsWork,
    queue,
    hold: undefined,
    waits: { ...thread.waits, blocked: undefined },
    unfinished: undefined,
    permissions: { ...thread.permissions, request: undefined },
    merges: { ...thread.merges, unresolved: undefined },
    worktree: { aside: thread.worktree.aside },
    conversation: undefined,
  } satisfies Partial<Thread>);
  startPublishing(draft, thread);
  draft.say(adoptedPull(thread.id), { number });
}
