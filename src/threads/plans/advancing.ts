import type { Thread } from "../documents.ts";
import type { Draft } from "../draft.ts";
import { activeRun, isMerged } from "../state.ts";
import { isReady, prerequisitesOf } from "./tasks.ts";

/** Keeps each task in step with those that it comes after. It follows every decision, so no rule can forget it. */
export function advanceTasks(draft: Draft): void {
  for (const thread of draft.issue.threads) {
    if (!thread.part?.after.length) continue;
    if (thread.work) restackUnopened(draft, thread);
    else holdBack(draft, thread);
  }
}

function holdBack({ issue }: Draft, thread: Thread): void {
  const missing = thread.part?.freed
    ? []
    : prerequisitesOf(issue, thread, "all").filter((other) => !isReady(other));
  const names = missing.flatMap(({ part }) => part?.id ?? []);
  if (names.length > 0) thread.blocked = { on: "tasks", names };
  else if (thread.blocked?.on === "tasks") thread.blocked = undefined;
}

/** A parent that merges before its child has a PR takes its branch with it. Children with a PR are the stack's affair. */
function restackUnopened(draft: Draft, thread: Thread): void {
  if (thread.pull || !thread.delivery || activeRun(thread) || thread.queue[0]?.crashes !== undefined) return;
  const parentOf = (child: Thread) =>
    draft.issue.threads.find((other) => child.parent !== undefined && other.pull?.number === child.parent);
  const parent = parentOf(thread);
  const cause = `merged ${thread.parent}`;
  if (!parent?.pull || !isMerged(parent) || thread.mergedFor === cause) return;
  // What it was merged into may be gone as well.
  let lowest = parent;
  for (const _ of draft.issue.threads) {
    const below = parentOf(lowest);
    if (below && isMerged(below)) lowest = below;
  }
  thread.mergedFor = cause;
  const merge = { branch: lowest.base.branch, oldTip: parent.pull.head, automatic: "restack" } as const;
  thread.queue.unshift({
    id: draft.nextId(),
    origin: "merge",
    by: thread.askedBy,
    text: "",
    merge,
    crashes: 0,
  });
}
