import type { ApprovalNotice, Issue, PermissionRequest, Thread } from "../model/documents.ts";
import { activeRun, getUnansweredRequest } from "../model/state.ts";
import { approvalWanted, permissionRequest } from "../wording/questions.ts";
import { keepRefusal } from "./directions.ts";
import type { IssueDraft } from "./draft.ts";
import { hold, resume } from "./transitions.ts";

/** A repeated request, from this run or an interrupted one, is not posted again. */
export function onPermissionAsked(draft: IssueDraft, thread: Thread, request: PermissionRequest): void {
  const { permissions } = thread;
  const run = activeRun(thread);
  if (!run || run.stop || permissions.request?.digest === request.digest) return;
  const by = permissions.allAllowedBy;
  if (by) {
    permissions.request = { ...request, answer: { allowed: true, by, text: "" } };
  } else {
    const shown = draft.askApproval(thread, permissionRequest(run.message.by, thread, request), run.message);
    permissions.request = { ...request, shown };
  }
}

/** Nobody answered in time. The run ends to free its worker, and the request stays open. */
export function onPermissionOverdue(draft: IssueDraft, thread: Thread): void {
  const request = getUnansweredRequest(thread);
  if (!request || thread.hold) return;
  hold(thread, { state: "needs-you", since: draft.now, reason: approvalWanted(request), wants: "approval" });
}

/** `answer.by` is the name that the agent is told, and `by` a login. */
export function answerPermission(
  draft: IssueDraft,
  thread: Thread,
  answer: NonNullable<PermissionRequest["answer"]>,
  by: string,
): void {
  if (!thread.permissions.request) return;
  thread.permissions.request.answer = answer;
  if (!answer.allowed) keepRefusal(thread, thread.permissions.request, answer.by, answer.text);
  if (thread.hold?.state === "needs-you" && thread.hold.wants === "approval") resume(draft, thread, by);
}

/** The harness no longer waits for the answer. A run that is ending leaves its request open. */
export function onPermissionWithdrawn(thread: Thread): void {
  if (!thread.hold && !thread.permissions.request?.answer && activeRun(thread)?.stop === undefined)
    thread.permissions.request = undefined;
}

/** The notices that ask for approval and are not yet known to be on GitHub. */
export const getUnpostedNotices = (issue: Issue | undefined): ApprovalNotice[] =>
  (issue?.threads ?? [])
    .flatMap(({ permissions, proposal }) => [permissions.request?.shown ?? [], proposal?.shown ?? []].flat())
    .filter(({ at }) => at === undefined);
