import type { Issue, Thread } from "../model/documents.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { activeRun } from "../model/state.ts";
import { outOfScopeInstructions, OUT_OF_SCOPE } from "../wording/plans.ts";
import { createMatcher } from "./globs.ts";

export const MAX_OUT_OF_SCOPE_FILES = 100;

/** Those of the paths that the thread's task may not change. A task that names nothing owns all. */
export function filterUnownedPaths({ config }: Issue, { planTask: part }: Thread, paths: string[]): string[] {
  if (!part?.owns.length) return [];
  const owned = createMatcher([...part.owns, ...part.shared, ...config.plan.shared]);
  return [...new Set(paths)].filter((path) => !owned(path));
}

/** Sends the changes back to the agent, before anything is pushed. That happens once in a thread's life. */
export function onOutOfScope(draft: IssueDraft, thread: Thread, round: number, files: string[]): void {
  if (
    !thread.planTask ||
    thread.planTask.warned ||
    thread.publishing.pending?.round !== round ||
    activeRun(thread)
  )
    return;
  thread.planTask.warned = true;
  const evidence = outOfScopeInstructions(files, thread.planTask.owns);
  thread.queue.unshift({
    id: draft.nextId(),
    origin: "ownership",
    by: thread.askedBy,
    text: OUT_OF_SCOPE,
    evidence,
    crashes: 0,
  });
}
