// Which of the agent's words sum up a PR, and which other PRs it builds on.

import type { Issue, Merge, Message, Run, Thread } from "../model/documents.ts";
import { getRunHistory, isMerged } from "../model/state.ts";
import { getPrerequisites } from "../plans/tasks.ts";

const MAX_FORMER_PARENTS = 10;

const listFinished = (issue: Issue, thread: Thread) =>
  getRunHistory(issue, thread).flatMap(({ run }) => (run.outcome === "done" ? run : []));

/** Whether the run for `message` makes the whole PR, so that what it reports is the PR's description. */
export function makesWholePull(issue: Issue, thread: Thread, message: Message): boolean {
  // Each config of `/init` replaces the one before.
  if (thread.init || message.fresh) return true;
  const isFresh = thread.runs.some((run) => run.message.fresh);
  const hasOtherWork = thread.pull !== undefined || (thread.source !== undefined && "pull" in thread.source);
  return listFinished(issue, thread).length === 0 && (isFresh || !hasOtherWork);
}

/** The latest text about the whole PR, and the runs that have changed files since. With no such text, the first run's. */
export function getSummary(
  issue: Issue,
  thread: Thread,
): { run: Run; text: string; later: Run[] } | undefined {
  const runs = listFinished(issue, thread);
  const run = runs.findLast(({ description }) => description) ?? runs[0];
  if (!run) return undefined;
  const later = runs.filter(
    (one, index) => index > runs.indexOf(run) && one.work?.head !== runs[index - 1]?.work?.head,
  );
  return { run, text: run.description?.text ?? run.summary ?? "", later };
}

/** The unmerged PRs whose commits the thread holds, besides the one that it is stacked on. */
export function listOtherParents(issue: Issue, thread: Thread): number[] {
  const { parent, formerParents = [] } = thread.stack;
  const tasks = thread.work ? getPrerequisites(issue, thread, "nearest") : [];
  const pulls = tasks.flatMap((task) => (task.pull && !isMerged(task) ? task.pull.number : []));
  return [...new Set([...pulls, ...formerParents])].filter((number) => number !== parent);
}

/** A thread that moves onto another PR keeps the commits of the one that it was stacked on, unless that has merged. */
export function restackOn({ stack }: Thread, parent: number | undefined, merge: Merge | undefined): void {
  if (stack.parent !== undefined && stack.parent !== parent && !merge?.oldTip)
    stack.formerParents = [...new Set([...(stack.formerParents ?? []), stack.parent])].slice(
      -MAX_FORMER_PARENTS,
    );
  stack.parent = parent;
}
