import type { Thread } from "../threads/documents.ts";
import type { Draft } from "../threads/draft.ts";
import { MOST_QUEUED, type NewMessage } from "../threads/moves.ts";
import { activeRun, hasOpenIssue, isMerged, stepOf } from "../threads/state.ts";
import type { Answer, Request } from "./command.ts";

export function whyClosed({ issue }: Draft, thread?: Thread): string | undefined {
  if (hasOpenIssue(issue, thread)) return undefined;
  return `#${issue.key.number} is closed. Reopen it, then ask again.`;
}

/** Gives the reason why the thread can take no more work. One that can no longer depends on a label that is off. */
export function takeUp(draft: Draft, thread: Thread): string | undefined {
  if (isMerged(thread)) {
    return `Thread \`${thread.id}\` is merged. Open a new issue, or reopen #${draft.issue.key.number} and comment \`/agent <text>\` there.`;
  }
  if (thread.queue.length + (activeRun(thread)?.steering.length ?? 0) >= MOST_QUEUED) {
    return `${MOST_QUEUED} messages are waiting already. \`/queue drop <n>\` makes room.`;
  }
  if (thread.label && !draft.issue.seen.labels.includes(thread.label)) thread.label = undefined;
  return whyClosed(draft, thread);
}

export function messageOf(
  { actor, text, evidence, place }: Request,
  origin: NewMessage["origin"],
): NewMessage {
  return { origin, by: actor.login, text, evidence, place: actor.agent ? undefined : place };
}

/** Says so when the thread's last message has to wait. One that starts at once is answered by its result. */
export function queued(thread: Thread): Answer {
  if (stepOf(thread) === "run" && thread.queue.length === 1) return {};
  return {
    reply: `Queued as message ${thread.queue.length} of thread \`${thread.id}\`. \`/queue\` shows what waits.`,
  };
}
