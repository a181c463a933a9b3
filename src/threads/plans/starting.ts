import { agentOf } from "../../config/schema/harnesses.ts";
import type { Outline, PlannedTask, Thread } from "../model/documents.ts";
import type { Draft } from "../issue/draft.ts";
import { type Start, startThread } from "../issue/transitions.ts";
import { titleFrom } from "../wording/pull.ts";

/** Who asked for the work, on which text, and with which agent unless a task names its own. */
export type Commission = Pick<Start, "askedBy" | "task" | "agent" | "label" | "instructions">;

/** A sub-issue's title stays whole. Any other task is named by its first sentence. */
function nameOf({ do: text, issue }: Pick<PlannedTask, "do" | "issue">): string {
  if (issue) return titleFrom(text.split("\n")[0] ?? "", 256);
  return titleFrom(text.split(/\n|(?<=\.)(?<!\b(?:e\.g|i\.e|vs)\.) /)[0]?.replace(/\.$/, "") ?? "", 100);
}

/** Starts a thread for each task of a plan that has been checked. `advanceTasks` holds back those that come after others. */
export function fanOut(
  draft: Draft,
  { tasks, shared }: Outline,
  commission: Commission,
  { partial = false } = {},
): Thread[] {
  const plan = draft.nextId();
  draft.issue.plan = { id: plan, partial: partial || undefined };
  return tasks.map(({ role, ...task }) =>
    startThread(
      draft,
      {
        ...commission,
        agent: task.harness ? agentOf(task.harness) : commission.agent,
        role,
        name: nameOf(task),
        planTask: { ...task, plan, shared },
      },
      { origin: "task", by: commission.askedBy, text: "" },
    ),
  );
}
