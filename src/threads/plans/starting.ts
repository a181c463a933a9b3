import { parseAgentChoice } from "../../config/schema/harnesses.ts";
import { firstLine } from "../../text/words.ts";
import { findParent } from "../issue/children.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { MAX_THREADS, type NewMessage, type NewThread, startThread } from "../issue/transitions.ts";
import type { Issue, Plan, PlannedTask, Thread } from "../model/documents.ts";
import type { Labelled } from "../model/inputs.ts";
import { isSettled } from "../model/state.ts";
import { TOO_MANY_THREADS } from "../wording/notices.ts";
import { leftOut, planMistakes } from "../wording/plans.ts";
import { toTitle } from "../wording/pull.ts";
import { containsPlan, parsePlan, planFromSubIssues } from "./parse.ts";
import { validatePlan } from "./validation.ts";

/** Who asked for the work, on which text, and with which agent unless a task names its own. */
export type WorkRequest = Pick<NewThread, "askedBy" | "task" | "agent" | "label" | "directions">;

/** A sub-issue keeps its title. Any other task is named by its first sentence. */
function getTaskName({ do: text, issue }: PlannedTask): string {
  if (issue) return toTitle(firstLine(text), 256);
  return toTitle(text.split(/\n|(?<=\.)(?<!\b(?:e\.g|i\.e|vs)\.) /)[0]?.replace(/\.$/, "") ?? "", 100);
}

/** Starts a thread for each task of a validated plan. `advanceTasks` blocks those that come after others. */
export function startTasks(
  draft: IssueDraft,
  { tasks, shared }: Plan,
  request: WorkRequest,
  { partial, first }: { partial?: boolean; first?: NewMessage } = {},
): Thread[] {
  const plan = draft.nextId();
  draft.issue.plan = { id: plan, partial: partial || undefined };
  return tasks.map(({ role, ...task }) => {
    const agent = task.harness ? parseAgentChoice(task.harness) : request.agent;
    const planTask = { ...task, plan, shared };
    return startThread(draft, { ...request, agent, role, name: getTaskName(task), planTask }, first);
  });
}

export type LabelMode = "plan" | "home";

/**
 * The unfinished threads that a label resumes together, with their children: the latest plan's tasks, a planner, a
 * home thread, or the single thread that a planner advised. A settled planner or home thread needs its own label.
 */
export function getLabelGroup(issue: Issue, threads: Thread[], mode: LabelMode | undefined, label: string) {
  const topLevel = threads.filter(({ kind }) => kind !== "child");
  const latest = topLevel.findLast((thread) => !isSettled(thread)) ?? topLevel.at(-1);
  if (!latest) return [];
  const { kind, planTask, family } = latest;
  const own = kind ? mode === (kind === "home" ? kind : "plan") : mode && latest.label === label;
  if (!planTask && !own && !(kind && !isSettled(latest))) return [];
  const group = topLevel.filter((other) =>
    planTask ? other.planTask?.plan === planTask.plan : other.family === family,
  );
  // Parents come before their children, so one pass finds all descendants.
  for (const child of threads) {
    const parent = findParent(issue, child);
    if (parent && group.includes(parent)) group.push(child);
  }
  return group;
}

/** Starts the plan written in the issue, or returns its mistakes. */
export function startWrittenPlan(draft: IssueDraft, request: WorkRequest, harnessNames: string[]) {
  const plan = parsePlan(request.task.body);
  if ("problems" in plan) return planMistakes(plan.problems);
  const problems =
    plan.tasks.length === 0 ? ["`tasks` is empty."] : validatePlan(draft.issue, plan, { harnessNames });
  if (problems.length > 0) return planMistakes(problems);
  startTasks(draft, plan, request);
  return undefined;
}

/** Starts a plan, a planner or a home thread. Returns the reason if it starts nothing. */
export function startByLabel(
  draft: IssueDraft,
  mode: LabelMode | undefined,
  request: WorkRequest,
  { harnessNames, subIssues = [], leftOut: others = [] }: Labelled,
): string | undefined {
  if (mode !== "home" && containsPlan(request.task.body))
    return startWrittenPlan(draft, request, harnessNames);
  if (mode === "home" || (mode === "plan" && subIssues.length === 0)) {
    if (draft.issue.threads.length >= MAX_THREADS) return TOO_MANY_THREADS;
    startThread(draft, { ...request, kind: mode === "home" ? mode : "planner" });
    return undefined;
  }
  if (subIssues.length === 0) return leftOut(others);
  const plan = planFromSubIssues(subIssues);
  const problems = validatePlan(draft.issue, plan, { harnessNames });
  if (problems.length > 0) return planMistakes(problems);
  startTasks(draft, plan, request, { partial: others.length > 0 });
  if (others.length > 0) draft.say(leftOut(others));
  return undefined;
}
