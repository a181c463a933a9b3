import type { IssueDraft } from "../issue/draft.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { activeRun } from "../model/state.ts";
import { OUT_OF_SCOPE, outOfScopeInstructions } from "../wording/plans.ts";
import { createMatcher } from "./globs.ts";

export const MAX_OUT_OF_SCOPE_FILES = 100;

/** The paths that the thread's task may not change. A task with no `owns` may change any. */
export function filterUnownedPaths({ config }: Issue, { planTask }: Thread, paths: string[]): string[] {
  if (!planTask?.owns.length) return [];
  const owned = createMatcher([...planTask.owns, ...planTask.shared, ...config.plan.shared]);
  return [...new Set(paths)].filter((path) => !owned(path));
}

/** Tells the agent to undo the changes before anything is pushed. This happens once per thread. */
export function onOutOfScope(draft: IssueDraft, thread: Thread, publishingId: number, files: string[]): void {
  const { planTask, publishing, askedBy: by } = thread;
  if (!planTask || planTask.warned || publishing.pending?.id !== publishingId || activeRun(thread)) return;
  planTask.warned = true;
  const supportingText = outOfScopeInstructions(files, planTask.owns);
  const message = { origin: "ownership", by, text: OUT_OF_SCOPE, supportingText, crashes: 0 } as const;
  thread.queue.unshift({ ...message, id: draft.nextId() });
}
