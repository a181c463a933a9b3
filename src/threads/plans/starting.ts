import { parseAgentChoice } from "../../config/schema/harnesses.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { type NewThread, startThread } from "../issue/transitions.ts";
import type { Plan, PlannedTask, Thread } from "../model/documents.ts";
import { toTitle } from "../wording/pull.ts";

/** Who asked for the work, on which text, and with which agent unless a task names its own. */
export type WorkRequest = Pick<NewThread, "askedBy" | "task" | "agent" | "label" | "instructions">;

/** A sub-issue keeps its title. Any other task is named by its first sentence. */
function getTaskName({ do: text, issue }: Pick<PlannedTask, "do" | "issue">): string {
  if (issue) return toTitle(text.split("\n")[0] ?? "", 256);
  return toTitle(text.split(/\n|(?<=\.)(?<!\b(?:e\.g|i\.e|vs)\.) /)[0]?.replace(/\.$/, "") ?? "", 100);
}

/** Starts a thread for each task of a validated plan. `advanceTasks` blocks those that come after others. */
export function startTasks(
  draft: IssueDraft,
  { tasks, shared }: Plan,
  request: WorkRequest,
  { partial = false } = {},
): Thread[] {
  const plan = draft.nextId();
  draft.issue.plan = { id: plan, partial: partial || undefined };
  return tasks.map(({ role, ...task }) => {
    const agent = task.harness ? parseAgentChoice(task.harness) : request.agent;
    const planTask = { ...task, plan, shared };
    return startThread(draft, { ...request, agent, role, name: getTaskName(task), planTask });
  });
}
