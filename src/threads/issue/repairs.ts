import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Thread } from "../model/documents.ts";
import { getNextAction } from "../model/state.ts";

/** Whether the thread would take an automatic repair, now or when it is next idle. Other PRs wait only for such a one. */
export function canRepair(thread: Thread, { autofix, together }: RepositoryConfig): boolean {
  const { hold, fixes, pushed } = thread;
  const isSpent = fixes.repaired === pushed && getNextAction(thread) === "idle";
  const isOn = together.enabled && autofix.together && autofix.rounds > 0;
  return isOn && !isSpent && (!hold || "until" in hold);
}
