import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { getHeadStatus, getNextAction, getThreadByPull } from "../model/state.ts";
import { leftUnmerged } from "../wording/merging.ts";
import type { IssueDraft } from "./draft.ts";
import { enqueue } from "./transitions.ts";

/** Whether the thread would take an automatic repair, now or when it is next idle. Other PRs wait only for such a one. */
export function canRepair(thread: Thread, { autofix, together }: RepositoryConfig): boolean {
  const { hold, fixes, pushed } = thread;
  const isSpent = fixes.repaired === pushed && getNextAction(thread) === "idle";
  const isOn = together.enabled && autofix.together && autofix.rounds > 0;
  return isOn && !isSpent && (!hold || "until" in hold);
}

export function onBatchStatusSet(
  draft: IssueDraft,
  { pull, batchStatus }: EventOf<"batch-status-set">,
): void {
  const thread = getThreadByPull(draft.issue, pull);
  const holder = thread ?? draft.issue;
  const old = holder.batchStatus;
  const noLongerAlone = thread && old?.alone && !batchStatus.alone;
  const isSame = old?.head === batchStatus.head && old.fingerprint === batchStatus.fingerprint;
  if (!isSame || noLongerAlone) holder.batchStatus = batchStatus;
  else if (thread) old.repair = batchStatus.repair;
  if (!thread) return;
  // A repair that has not started gives way to the newer plan.
  const { repair } = getHeadStatus(thread) ?? {};
  thread.queue = thread.queue.filter(
    ({ merge }) => merge?.automatic !== "repair" || (repair?.due && repair.pull === merge.pull),
  );
  queueRepair(draft, thread);
}

/** Approvals decide which PRs may be repaired, and are no input of a search. So a change in them asks for a new one. */
export function replanForReview(
  { issue, now }: IssueDraft,
  { type, pull }: { type: "approved" | "approval-dismissed"; pull: number },
): void {
  const thread = getThreadByPull(issue, pull);
  if (!thread || !getHeadStatus(thread)?.repair) return;
  const isQueued = thread.queue.some(({ merge }) => merge?.automatic === "repair");
  if (type === "approved" ? isQueued : !isQueued) issue.rerunRequestedAt = now;
}

/**
 * Queues the merge that the batch has planned. Each plan is taken up once, so a repair that is declined comes back
 * only with the next one. `fixes.repaired` is set when the merge is made.
 */
export function queueRepair(draft: IssueDraft, thread: Thread): void {
  const repair = getHeadStatus(thread)?.repair;
  if (!repair || getNextAction(thread) !== "idle" || !canRepair(thread, draft.issue.config)) return;
  const { pull, log: supportingText, due, approved } = repair;
  if (approved) {
    const notice = leftUnmerged(pull ?? thread.base.branch ?? "");
    draft.sayOnce(`unmerged ${thread.pushed}`, notice, draft.replyTarget(thread));
  }
  if (!due) return;
  repair.due = undefined;
  const merge = { pull, seenAt: due, automatic: "repair" } as const;
  enqueue(draft, thread, { origin: "merge", by: thread.askedBy, text: "", supportingText, merge });
}
