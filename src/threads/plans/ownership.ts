import type { Issue, Thread } from "../model/documents.ts";
import type { Draft } from "../issue/draft.ts";
import { activeRun } from "../model/state.ts";
import { strayedInto, STRAYED } from "../wording/plans.ts";
import { matcherOf } from "./globs.ts";

export const MOST_STRAYS = 100;

/** Those of the paths that the thread's task may not change. A task that names nothing owns all. */
export function straysIn({ config }: Issue, { planTask: part }: Thread, paths: string[]): string[] {
  if (!part?.owns.length) return [];
  const owned = matcherOf([...part.owns, ...part.shared, ...config.plan.shared]);
  return [...new Set(paths)].filter((path) => !owned(path));
}

/** Sends the changes back to the agent, before anything is pushed. That happens once in a thread's life. */
export function strayed(draft: Draft, thread: Thread, round: number, files: string[]): void {
  if (
    !thread.planTask ||
    thread.planTask.warned ||
    thread.publishing.pending?.round !== round ||
    activeRun(thread)
  )
    return;
  thread.planTask.warned = true;
  const evidence = strayedInto(files, thread.planTask.owns);
  thread.queue.unshift({
    id: draft.nextId(),
    origin: "ownership",
    by: thread.askedBy,
    text: STRAYED,
    evidence,
    crashes: 0,
  });
}
