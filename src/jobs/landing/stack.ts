import { isLongLived } from "../../github/pulls/open-pulls.ts";
import type { Repository } from "../../github/repository.ts";
import type { TrackedPull } from "../../threads/repository/batch.ts";
import { getStack } from "../../threads/repository/stacks.ts";

/** The PR `number`, the stack that lands with it, and its base. The stack stops above a long-lived branch, such as `develop`. */
export async function fetchLandableStack(
  repository: Repository,
  open: TrackedPull[],
  number: number | undefined,
  { defaultBranch, config }: { defaultBranch: string; config: { base?: string } },
) {
  const top = open.find((pull) => pull.number === number);
  let stack: TrackedPull[] = top ? getStack(open, top) : [];
  for (const [index, parent] of [...stack.entries()].slice(0, -1).toReversed()) {
    if (parent.thread || !(await isLongLived(repository, parent, defaultBranch))) continue;
    stack = stack.slice(index + 1);
    break;
  }
  return { top, stack, base: stack[0]?.base ?? config.base ?? defaultBranch };
}
