import type { Message, Thread } from "../model/documents.ts";
import type { IssueDraft } from "./draft.ts";
import type { EventOf } from "../model/inputs.ts";
import { startPublishing, getDefaultReplyTarget } from "./transitions.ts";
import { activeRun } from "../model/state.ts";
import { movedOffPurgedCommit } from "../wording/base-changes.ts";

export function onBaseRenamed(
  draft: IssueDraft,
  thread: Thread,
  { from, to, say }: EventOf<"base-renamed">,
): void {
  if (thread.base.branch !== from) return;
  thread.base.branch = to;
  if (say) draft.say(getDefaultReplyTarget(draft, thread), say);
}

const isSync = ({ merge }: Message) => merge !== undefined && merge.pull === undefined && !merge.automatic;

/** Only a person's `/sync` or `/retry --fresh` gives up a PR for a new one. */
export const mayReplacePull = ({ queue }: Thread) =>
  queue.some((message) => message.fresh === true || isSync(message));

/**
 * The work has left a base that was rewritten. Its branch could follow only by a forced push, so the PR is replaced.
 * Its worktree holds the old base, and is not used again.
 */
export function onMovedToBase(draft: IssueDraft, thread: Thread, event: EventOf<"moved-to-base">): void {
  const {
    id,
    pull,
    pushed,
    branch,
    base,
    publishing: { pending: delivery },
    queue,
  } = thread;
  if (thread.work?.files !== event.before.files || activeRun(thread)) return;
  const old = pull?.state === "open" ? { number: pull.number, branch } : undefined;
  draft.say(getDefaultReplyTarget(draft, thread), movedOffPurgedCommit(id, base.branch ?? "", event, old));
  if (old) draft.effects.push({ effect: { type: "retire-pull", number: old.number } });
  Object.assign(thread, {
    work: event.work ?? { head: event.commit, files: event.commit },
    base: { ...base, commit: event.commit },
    // No merge is left to do.
    queue: queue.filter(({ merge, text }) => !merge || merge.pull !== undefined || text !== ""),
    pull: undefined,
    replacedPull: pull?.number ?? thread.replacedPull,
    pushed: undefined,
    shared: false,
    merges: { ...thread.merges, unresolved: undefined, repairs: undefined },
    publishing: { ...thread.publishing, pending: undefined },
    worktree: { ...thread.worktree, token: undefined },
  } satisfies Partial<Thread>);
  if (event.work && (delivery ?? pushed)) startPublishing(draft, thread);
}
