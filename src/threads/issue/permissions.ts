import type { PermissionRequest, Issue, ApprovalNotice, Thread } from "../model/documents.ts";
import type { IssueDraft } from "./draft.ts";
import { hold, getDefaultReplyTarget, resume } from "./transitions.ts";
import { activeRun } from "../model/state.ts";
import { approvalWanted, permissionRequest } from "../wording/questions.ts";

/** A repeated request, from this run or an interrupted one, is not posted again. */
export function onPermissionAsked(
  draft: IssueDraft,
  thread: Thread,
  request: Omit<PermissionRequest, "shown" | "answer">,
): void {
  const run = activeRun(thread);
  if (!run || run.stop || thread.permissions.request?.digest === request.digest) return;
  thread.permissions.request = { ...request };
  if (thread.permissions.allAllowedBy)
    thread.permissions.request.answer = { allowed: true, by: thread.permissions.allAllowedBy, text: "" };
  else
    thread.permissions.request.shown = draft.askApproval(
      run.message.replyTo ?? getDefaultReplyTarget(draft, thread),
      permissionRequest(run.message.by, thread, request),
    );
}

/** Nobody answered in time. The run ends to free its worker, and the request stays open. */
export function onPermissionOverdue(draft: IssueDraft, thread: Thread): void {
  const {
    permissions: { request: approval },
  } = thread;
  if (!approval || approval.answer || thread.hold) return;
  hold(thread, { state: "needs-you", since: draft.now, reason: approvalWanted(approval), wants: "approval" });
}

export function answerPermission(
  draft: IssueDraft,
  thread: Thread,
  answer: NonNullable<PermissionRequest["answer"]>,
): void {
  if (!thread.permissions.request) return;
  thread.permissions.request.answer = answer;
  if (thread.hold?.state === "needs-you" && thread.hold.wants === "approval")
    resume(draft, thread, answer.by);
}

/** The harness no longer waits for the answer. A run that is ending leaves its request open. */
export function onPermissionWithdrawn(thread: Thread): void {
  if (!thread.hold && !thread.permissions.request?.answer && activeRun(thread)?.stop === undefined)
    thread.permissions.request = undefined;
}

/** The notices that ask for approval and are not yet known to be on GitHub. */
export const getUnpostedNotices = (issue: Issue | undefined): ApprovalNotice[] =>
  (issue?.threads ?? [])
    .flatMap(({ permissions: { request: approval }, proposal }) =>
      [approval?.shown ?? [], proposal?.shown ?? []].flat(),
    )
    .filter(({ at }) => at === undefined);
