import { getFinding } from "../../checks/verdict.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { getFamily, isMerged, isSettled, getStep } from "../model/state.ts";
import { getAllPrerequisiteIds } from "./validation.ts";

// A task of a plan has one thread, and one more for each fork.

export const getPlanThreads = ({ threads }: Issue, plan: number | undefined) =>
  threads.filter(({ planTask: part }) => part && part.plan === plan);

/** Nothing waits for a task whose sub-issue a person has closed. */
export const isDropped = ({ hold }: Thread) => hold?.state === "settled" && hold.why === "sub-issue-closed";

/** Whether others can build on it: it is merged, or it is idle with an open PR that has not failed its checks. */
export function isReady(thread: Thread): boolean {
  const {
    pull,
    checks: { verdict },
    hold,
  } = thread;
  if (isMerged(thread)) return true;
  return (
    pull?.state === "open" &&
    !hold &&
    getStep(thread) === "idle" &&
    verdict !== undefined &&
    getFinding(verdict) !== "failed"
  );
}

/** One thread for each task: of its alternatives, the one that has come furthest. */
export function getTaskThreads(issue: Issue, plan: number | undefined): Thread[] {
  const rank = (thread: Thread) =>
    [isMerged, isReady, (one: Thread) => !isSettled(one), () => true].findIndex((is) => is(thread));
  const chosen = new Map<string | undefined, Thread>();
  for (const thread of getPlanThreads(issue, plan)) {
    const rival = chosen.get(thread.planTask?.id);
    if (!rival || rank(thread) < rank(rival)) chosen.set(thread.planTask?.id, thread);
  }
  return [...chosen.values()];
}

/**
 * The threads that a task builds on: all, or only the nearest. Before it starts, these are the tasks that it comes
 * after. Later, they are the merged ones, and the specific alternatives whose commits it contains.
 */
export function getPrerequisites(
  issue: Issue,
  { planTask: part, work }: Thread,
  which: "all" | "nearest",
): Thread[] {
  if (!part) return [];
  const tasks = getTaskThreads(issue, part.plan);
  const parts = tasks.flatMap((task) => task.planTask ?? []);
  const ids = getAllPrerequisiteIds(parts, part);
  const before = tasks.filter((task) => task.planTask && ids.has(task.planTask.id));
  const holds = (work ? [part] : before.map((task) => task.planTask)).flatMap((one) => one?.builtOn ?? []);
  const all = before.flatMap((task) => {
    if (isMerged(task)) return task;
    const held = getFamily(issue, task).find(({ id }) => holds.includes(id));
    return held ?? (work || isDropped(task) ? [] : task);
  });
  if (which === "all") return all;
  const further = new Set(
    all.flatMap((task) => (task.planTask ? [...getAllPrerequisiteIds(parts, task.planTask)] : [])),
  );
  return all.filter((task) => task.planTask && !further.has(task.planTask.id));
}

/** Never true for a plan that left out a sub-issue, or whose task was merged into a dead branch. */
export const hasLanded = (issue: Issue, plan: number) =>
  !(issue.plan?.id === plan && issue.plan.partial) && getTaskThreads(issue, plan).every(isMerged);

export const isUnstartedRootTask = (plan: number, { planTask: part, work, base }: Thread) =>
  part?.plan === plan && part.after.length === 0 && !part.late && !work && base.branch === undefined;
