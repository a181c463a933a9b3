import { isLongLived, stackOf } from "../../github/pulls/open-pulls.ts";
import type { Repository } from "../../github/repository.ts";
import { getPrerequisites } from "../../threads/plans/tasks.ts";
import type { TrackedPull } from "../batches/tracked-pulls.ts";

/** The stack ends above a branch that others build on for good, such as one from which releases are merged. */
export async function fetchLandableStack(
  repository: Repository,
  open: TrackedPull[],
  top: TrackedPull,
  defaultBranch: string,
): Promise<TrackedPull[]> {
  const stack = stackOf(open, top);
  for (const [index, parent] of [...stack.entries()].slice(0, -1).toReversed()) {
    if (!parent.thread && (await isLongLived(repository, parent, defaultBranch)))
      return stack.slice(index + 1);
  }
  return stack;
}

export const getPrerequisitePulls = ({ issue, thread }: TrackedPull) =>
  (issue && thread ? getPrerequisites(issue, thread, "all") : []).flatMap(({ pull }) => pull ?? []);

export const findClosedPrerequisite = (pull: TrackedPull) =>
  getPrerequisitePulls(pull).find(({ state }) => state === "closed");

/** A task is stacked on one of those that it comes after, and holds the commits of the others. They land before it. */
export function withPrerequisites(open: TrackedPull[], pulls: TrackedPull[]): TrackedPull[] {
  const before = (pull: TrackedPull) =>
    getPrerequisitePulls(pull).flatMap((held) => open.filter(({ number }) => number === held.number));
  const withOwn = (pull: TrackedPull) => [
    ...before(pull).toSorted((one, other) => before(one).length - before(other).length),
    pull,
  ];
  return [...new Set(pulls.flatMap(withOwn))];
}
