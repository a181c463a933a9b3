import { getVerdictKind } from "../../checks/verdict.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { getFamily, getSettleReason, getState, isMerged, isSettled } from "../model/state.ts";
import { getAllPrerequisiteIds } from "./validation.ts";

// A task of a plan has one thread, and one more for each fork.

export const getPlanThreads = ({ threads }: Issue, plan: number | undefined) =>
  threads.filter(({ planTask }) => planTask && planTask.plan === plan);

/** Nothing waits for a task whose sub-issue a person has closed. */
export const isDropped = (thread: Thread) => getSettleReason(thread) === "sub-issue-closed";

/** Whether others can build on it: it is merged, or it is in review with an open PR that has not failed its checks. */
export function isReady(thread: Thread): boolean {
  if (isMerged(thread)) return true;
  const { verdict } = thread.checks;
  if (thread.pull?.state !== "open" || getState(thread) !== "in-review") return false;
  return verdict !== undefined && getVerdictKind(verdict) !== "fails";
}

/** One thread for each task: of its alternatives, the one that has come furthest. */
export function getTaskThreads(issue: Issue, plan: number | undefined): Thread[] {
  const rank = (thread: Thread) =>
    [isMerged, isReady, (one: Thread) => !isSettled(one), () => true].findIndex((is) => is(thread));
  const chosen = new Map<string | undefined, Thread>();
  for (const thread of getPlanThreads(issue, plan)) {
    const best = chosen.get(thread.planTask?.id);
    if (!best || rank(thread) < rank(best)) chosen.set(thread.planTask?.id, thread);
  }
  return [...chosen.values()];
}

/**
 * The threads that a task builds on: all, or only the nearest. Before it starts, these are the tasks that it comes
 * after. Later, they are the merged ones, and the specific alternatives whose commits it contains.
 */
export function getPrerequisites(issue: Issue, { planTask, work }: Thread, which: "all" | "nearest") {
  if (!planTask) return [];
  const tasks = getTaskThreads(issue, planTask.plan);
  const planTasks = tasks.flatMap((task) => task.planTask ?? []);
  const ids = getAllPrerequisiteIds(planTasks, planTask);
  const before = tasks.filter((task) => task.planTask && ids.has(task.planTask.id));
  const builtOn = (work ? [planTask] : before.map((task) => task.planTask)).flatMap(
    (one) => one?.builtOn ?? [],
  );
  const all = before.flatMap((task) => {
    if (isMerged(task)) return task;
    const alternative = getFamily(issue, task).find(({ id }) => builtOn.includes(id));
    return alternative ?? (work || isDropped(task) ? [] : task);
  });
  if (which === "all") return all;
  const indirect = new Set(
    all.flatMap((task) => (task.planTask ? [...getAllPrerequisiteIds(planTasks, task.planTask)] : [])),
  );
  return all.filter((task) => task.planTask && !indirect.has(task.planTask.id));
}

/** Changes whenever one of the PRs that a task builds on does. */
export const getPrerequisitesState = (issue: Issue, thread: Thread) =>
  getPrerequisites(issue, thread, "all")
    .map(({ pull, pushed }) => `${pull?.state} ${pushed}`)
    .join();

/** Never true for a plan that left out a sub-issue, or whose task was merged into a dead branch. */
export const hasLanded = (issue: Issue, plan: number) =>
  !(issue.plan?.id === plan && issue.plan.partial) && getTaskThreads(issue, plan).every(isMerged);

export const isUnstartedRootTask = (plan: number, { planTask, work, base }: Thread) =>
  planTask?.plan === plan &&
  planTask.after.length === 0 &&
  !planTask.late &&
  !work &&
  base.branch === undefined;
