import type { Message, Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { activeRun, workAt } from "../model/state.ts";
import { movedOffPurgedCommit } from "../wording/base-changes.ts";
import type { IssueDraft } from "./draft.ts";
import { startPublishing } from "./transitions.ts";

const isSync = ({ merge }: Message) => merge !== undefined && merge.pull === undefined && !merge.automatic;

/** Only a person's `/sync` or `/retry --fresh` replaces a PR with a new one. */
export const mayReplacePull = ({ queue }: Thread) =>
  queue.some((message) => message.fresh === true || isSync(message));

/**
 * The work was moved off a rewritten base. Updating the branch would need a force push, so the PR is replaced. The
 * worktree contains the old base, so it is not reused.
 */
export function onMovedToBase(draft: IssueDraft, thread: Thread, event: EventOf<"moved-to-base">): void {
  const { id, pull, pushed, branch, base, publishing, queue } = thread;
  if (thread.work?.files !== event.before.files || activeRun(thread)) return;
  const old = pull?.state === "open" ? { number: pull.number, branch } : undefined;
  draft.reply(thread, movedOffPurgedCommit(id, base.branch ?? "", event, old));
  if (old) draft.addEffect({ type: "retire-pull", number: old.number });
  Object.assign(thread, {
    work: event.work ?? workAt(event.commit),
    base: { ...base, commit: event.commit },
    // The move makes a queued merge of the base unnecessary.
    queue: queue.filter(({ merge, text }) => !merge || merge.pull !== undefined || text !== ""),
    pull: undefined,
    replacedPull: pull?.number ?? thread.replacedPull,
    pushed: undefined,
    hasPersonsWork: false,
    merges: { ...thread.merges, unresolved: undefined, repairs: undefined },
    publishing: { ...publishing, pending: undefined },
    worktree: { ...thread.worktree, token: undefined },
  } satisfies Partial<Thread>);
  if (event.work && (publishing.pending ?? pushed)) startPublishing(draft, thread);
}
