import type { Issue, Thread } from "../model/documents.ts";
import type { IssueDraft } from "../issue/draft.ts";
import type { Labelled } from "../model/inputs.ts";
import { MAX_THREADS, startThread } from "../issue/transitions.ts";
import { isSettled, getThread } from "../model/state.ts";
import { TOO_MANY_THREADS } from "../wording/notices.ts";
import { leftOut, planMistakes } from "../wording/plans.ts";
import { validatePlan } from "./validation.ts";
import { containsPlan, planFromSubIssues, parsePlan } from "./parse.ts";
import { type WorkRequest, startTasks } from "./starting.ts";

export type LabelMode = "plan" | "home";

/**
 * The unfinished threads that a label resumes together, with their children: the latest plan's tasks, a planner, a
 * home thread, or the single thread that a planner advised. A settled planner or home thread needs its own label.
 */
export function getLabelGroup(
  issue: Issue,
  threads: Thread[],
  mode: LabelMode | undefined,
  label: string,
): Thread[] {
  const leads = threads.filter(({ kind }) => kind !== "child");
  const latest = leads.findLast((thread) => !isSettled(thread)) ?? leads.at(-1);
  if (!latest) return [];
  const { kind, planTask: part, family } = latest;
  const own = kind ? mode === (kind === "home" ? kind : "plan") : mode && latest.label === label;
  if (!part && !own && !(kind && !isSettled(latest))) return [];
  const crew = leads.filter((other) => (part ? other.planTask?.plan === part.plan : other.family === family));
  // Parents come before their children, so one pass finds all descendants.
  for (const child of threads) {
    const parent = getThread(issue, child.delegation?.by.at(-1)?.thread ?? "");
    if (child.kind === "child" && parent && crew.includes(parent)) crew.push(child);
  }
  return crew;
}

/** Starts the plan written in the issue, or returns its mistakes. */
export function startWrittenPlan(
  draft: IssueDraft,
  commission: WorkRequest,
  offer: string[],
): string | undefined {
  const outline = parsePlan(commission.task.body);
  if ("problems" in outline) return planMistakes(outline.problems);
  const problems =
    outline.tasks.length === 0 ? ["`tasks` is empty."] : validatePlan(draft.issue, outline, { offer });
  if (problems.length > 0) return planMistakes(problems);
  startTasks(draft, outline, commission);
  return undefined;
}

/** Starts a plan, a planner or a home thread. Returns the reason if it starts nothing. */
export function startByLabel(
  draft: IssueDraft,
  mode: LabelMode | undefined,
  commission: WorkRequest,
  { offer, subIssues = [], leftOut: others = [] }: Labelled,
): string | undefined {
  if (mode !== "home" && containsPlan(commission.task.body))
    return startWrittenPlan(draft, commission, offer);
  if (mode === "home" || (mode === "plan" && subIssues.length === 0)) {
    if (draft.issue.threads.length >= MAX_THREADS) return TOO_MANY_THREADS;
    const kind = mode === "home" ? mode : "planner";
    startThread(draft, { ...commission, kind }, { origin: "task", by: commission.askedBy, text: "" });
    return undefined;
  }
  if (subIssues.length === 0) return leftOut(others);
  const outline = planFromSubIssues(subIssues);
  const problems = validatePlan(draft.issue, outline, { offer });
  if (problems.length > 0) return planMistakes(problems);
  startTasks(draft, outline, commission, { partial: others.length > 0 });
  if (others.length > 0) draft.say({ number: draft.issue.key.number }, leftOut(others));
  return undefined;
}
