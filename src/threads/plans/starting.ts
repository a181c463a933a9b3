import { agentOf } from "../../config/harnesses.ts";
import type { Outline, Thread } from "../documents.ts";
import type { Draft } from "../draft.ts";
import { type Start, startThread } from "../moves.ts";
import { titleFrom } from "../wording/pull.ts";

/** Who asked for the work, on which text, and with which agent unless a task names its own. */
export type Commission = Pick<Start, "askedBy" | "task" | "agent" | "label" | "instructions">;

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
        name: titleFrom(
          task.do.split(task.issue ? "\n" : /\n|(?<=\.)(?<!\b(?:e\.g|i\.e|vs)\.) /)[0]?.replace(/\.$/, "") ??
            "",
          100,
        ),
        part: { ...task, plan, shared },
      },
      { origin: "task", by: commission.askedBy, text: "" },
    ),
  );
}
