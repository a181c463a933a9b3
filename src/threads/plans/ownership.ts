import type { Issue, Thread } from "../model/documents.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { activeRun } from "../model/state.ts";
import { outOfScopeInstructions, OUT_OF_SCOPE } from "../wording/plans.ts";
import { createMatcher } from "./globs.ts";

export const MAX_OUT_OF_SCOPE_FILES = 100;

/** The paths that the thread's task may not change. A task with no `owns` may change any. */
export function filterUnownedPaths({ config }: Issue, { planTask: part }: Thread, paths: string[]): string[] {
  if (!part?.owns.length) return [];
  const owned = createMatcher([...part.owns, ...part.shared, ...config.plan.shared]);
  return [...new Set(paths)].filter((path) => !owned(path));
}

/** Tells the agent to undo the changes before anything is pushed. This happens once per thread. */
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
