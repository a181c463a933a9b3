import type { IssueDraft } from "../issue/draft.ts";
import { canRepair } from "../issue/repairs.ts";
import { enqueue } from "../issue/transitions.ts";
import type { Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { activeRun, getFamily, getNextAction, isMerged, isSettled } from "../model/state.ts";
import { mergedIntoDeadEnd, noRepairComes } from "../wording/plans.ts";
import { getPrerequisites, getPrerequisitesState, isDropped, isReady } from "./tasks.ts";

/** Blocks, unblocks and restacks a plan's tasks. It runs after every decision, so no rule can forget it. */
export function advanceTasks(draft: IssueDraft): void {
  for (const thread of draft.issue.threads) {
    if (thread.planTask && thread.waits.blocked?.on === "issues" && draft.issue.plan?.commit)
      thread.planTask.late = true;
    if (!thread.planTask?.after.length) continue;
    if (thread.work) restack(draft, thread);
    else blockOnPrerequisites(draft, thread);
  }
}

function blockOnPrerequisites({ issue }: IssueDraft, thread: Thread): void {
  const missing = thread.planTask?.startsEarly
    ? []
    : getPrerequisites(issue, thread, "all").filter((other) => !isReady(other) && !isDropped(other));
  const names = missing.flatMap(({ planTask }) => planTask?.id ?? []);
  const { blocked } = thread.waits;
  if (names.length > 0) thread.waits.blocked = { on: "tasks", names };
  else if (blocked?.on === "tasks" && blocked.conflict?.state !== getPrerequisitesState(issue, thread))
    thread.waits.blocked = undefined;
}

/** The task waits until one of its prerequisites changes. Its next run then merges them again. */
export function onPrerequisitesConflict(
  draft: IssueDraft,
  thread: Thread,
  { pulls, files, state }: EventOf<"prerequisites-conflict">,
): void {
  const { issue } = draft;
  if (thread.work || thread.planTask?.startsEarly || getNextAction(thread) !== "run") return;
  if (state !== getPrerequisitesState(issue, thread)) return;
  const conflict = { pulls, files, state };
  const others = issue.threads.filter(({ pull }) => pull && pulls.includes(pull.number));
  thread.waits.blocked = {
    on: "tasks",
    names: others.flatMap(({ planTask }) => planTask?.id ?? []),
    conflict,
  };
  // A draft is not in its batch.
  if (others.some((other) => !isMerged(other) && (other.pull?.draft || !canRepair(other, issue.config))))
    draft.sayOnce(
      `conflict ${thread.id} ${pulls.join()}`,
      noRepairComes(thread.askedBy, thread.id, conflict),
    );
}

/**
 * Handles two cases that the stacks job cannot: the parent merged (and lost its branch) before this task had a PR, or
 * an alternative of the parent merged instead.
 */
function restack(draft: IssueDraft, thread: Thread): void {
  const { issue } = draft;
  const findStackParent = (child: Thread) =>
    issue.threads.find(
      (other) => child.stack.parent !== undefined && other.pull?.number === child.stack.parent,
    );
  const parent = findStackParent(thread);
  const landed = parent && getFamily(issue, parent).find(isMerged);
  const cause = `merged ${thread.stack.parent}`;
  if (!parent?.pull || !landed || isSettled(thread) || thread.stack.lastMergeCause === cause) return;
  const busy = activeRun(thread) ?? thread.queue[0]?.crashes;
  if (thread.pull ? landed === parent : !thread.publishing.pending || busy !== undefined) return;
  // The branch that it was merged into may have been merged too.
  let lowest = landed;
  for (const _ of issue.threads) {
    const below = findStackParent(lowest);
    if (below && isMerged(below)) lowest = below;
  }
  thread.stack.lastMergeCause = cause;
  const merge = { branch: lowest.base.branch, oldTip: parent.pull.head, automatic: "restack" } as const;
  const message = { origin: "merge", by: thread.askedBy, text: "", merge } as const;
  if (thread.pull) enqueue(draft, thread, message);
  else thread.queue.unshift({ ...message, id: draft.nextId(), crashes: 0 });
}

/** The thread's PR was merged into the branch of a PR that was already merged or closed. */
export function onMergedIntoDeadEnd(draft: IssueDraft, { id, planTask, pull, askedBy, base }: Thread): void {
  const { plan } = draft.issue;
  if (!pull) return;
  if (plan && plan.id === planTask?.plan) plan.partial = true;
  const notice = mergedIntoDeadEnd(askedBy, pull.number, pull.base ?? base.branch ?? "");
  draft.sayOnce(`stranded ${id}`, notice);
}
