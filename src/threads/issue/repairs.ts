import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { getHeadStatus, getNextAction, getThreadByPull } from "../model/state.ts";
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
  queueRepair(draft, thread);
}

/** Queues a merge to fix the batch's failure or conflict, once per head. */
export function queueRepair(draft: IssueDraft, thread: Thread): void {
  const repair = getHeadStatus(thread)?.repair;
  if (!repair || getNextAction(thread) !== "idle" || !canRepair(thread, draft.issue.config)) return;
  const { pull, log: supportingText } = repair;
  thread.fixes.repaired = thread.pushed;
  const merge = { pull, automatic: "repair" } as const;
  enqueue(draft, thread, { origin: "merge", by: thread.askedBy, text: "", supportingText, merge });
}
