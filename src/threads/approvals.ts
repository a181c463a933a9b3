import type { Approval, Thread } from "./documents.ts";
import type { Draft } from "./draft.ts";
import { hold, homeOf, resume } from "./moves.ts";
import { activeRun } from "./state.ts";
import { approvalWanted, permissionRequest } from "./wording/asking.ts";

/** A request that was made before, by this run or by one that was cut off, is not posted again. */
export function permissionAsked(
  draft: Draft,
  thread: Thread,
  request: Omit<Approval, "at" | "answer">,
): void {
  const run = activeRun(thread);
  if (!run || run.stop || thread.approval?.digest === request.digest) return;
  thread.approval = { ...request, at: draft.now };
  if (thread.trustedBy) thread.approval.answer = { allowed: true, by: thread.trustedBy, text: "" };
  else
    draft.say(run.message.place ?? homeOf(draft, thread), permissionRequest(run.message.by, thread, request));
}

/** Nobody has answered in time. The run ends and frees its worker, and the request stands. */
export function permissionOverdue(draft: Draft, thread: Thread): void {
  const { approval } = thread;
  if (!approval || approval.answer || thread.hold) return;
  hold(thread, { state: "needs-you", since: draft.now, reason: approvalWanted(approval), wants: "approval" });
}

export function answerPermission(
  draft: Draft,
  thread: Thread,
  answer: NonNullable<Approval["answer"]>,
): void {
  if (!thread.approval) return;
  thread.approval.answer = answer;
  if (thread.hold?.state === "needs-you" && thread.hold.wants === "approval")
    resume(draft, thread, answer.by);
}
