import { findingOf } from "../../verdict.ts";
import type { Issue, Thread } from "../documents.ts";
import { isMerged, isSettled, stepOf } from "../state.ts";

// How the tasks of a plan stand to each other. A task has a thread, and one more for each fork.

export const threadsOfPlan = ({ threads }: Issue, plan: number | undefined) =>
  threads.filter(({ part }) => part && part.plan === plan);

/** Whether others can build on it: it has landed, or its PR is at rest and has not failed its checks. */
export function isReady(thread: Thread): boolean {
  const { pull, verdict, hold } = thread;
  if (isMerged(thread)) return true;
  return (
    pull?.state === "open" &&
    !hold &&
    stepOf(thread) === "idle" &&
    verdict !== undefined &&
    findingOf(verdict) !== "failed"
  );
}

/** One thread for each task: of its alternatives, the one that has come furthest. */
export function tasksOf(issue: Issue, plan: number | undefined): Thread[] {
  const rank = (thread: Thread) =>
    [isMerged, isReady, (one: Thread) => !isSettled(one), () => true].findIndex((is) => is(thread));
  const chosen = new Map<string | undefined, Thread>();
  for (const thread of threadsOfPlan(issue, plan)) {
    const rival = chosen.get(thread.part?.id);
    if (!rival || rank(thread) < rank(rival)) chosen.set(thread.part?.id, thread);
  }
  return [...chosen.values()];
}

/** The threads of the tasks that a thread's task comes after: all of them, or only the nearest. */
export function prerequisitesOf(issue: Issue, { part }: Thread, which: "all" | "nearest"): Thread[] {
  const tasks = tasksOf(issue, part?.plan);
  const named = (ids: Iterable<string>) =>
    tasks.filter((task) => task.part && [...ids].includes(task.part.id));
  const further = new Set(named(part?.after ?? []).flatMap((task) => task.part?.after ?? []));
  for (const id of further) for (const other of named([id])[0]?.part?.after ?? []) further.add(other);
  const direct = part?.after ?? [];
  return named(which === "all" ? [...direct, ...further] : direct.filter((id) => !further.has(id)));
}

/** A plan that left out a sub-issue never has. */
export const hasLanded = (issue: Issue, plan: number) =>
  !(issue.plan?.id === plan && issue.plan.partial) && tasksOf(issue, plan).every(isMerged);

/** Whether the thread has not begun, and its task comes after no other of that plan. */
export const isFirstOf = (plan: number, { part, work, base }: Thread) =>
  part?.plan === plan && part.after.length === 0 && !work && base.branch === undefined;
