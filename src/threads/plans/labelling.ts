import type { Draft } from "../draft.ts";
import type { Labelled } from "../inputs.ts";
import { MOST_THREADS, startThread } from "../moves.ts";
import { TOO_MANY_THREADS } from "../wording/notices.ts";
import { leftOut, planMistakes } from "../wording/plans.ts";
import { problemsOf } from "./checking.ts";
import { holdsPlan, outlineOf, readPlan } from "./reading.ts";
import { type Commission, fanOut } from "./starting.ts";

export type Mode = "plan" | "home";

/** Starts the plan that people wrote in the issue. Gives its mistakes instead, if it has any. */
export function startWritten(draft: Draft, commission: Commission, offer: string[]): string | undefined {
  const outline = readPlan(commission.task.body);
  if ("problems" in outline) return planMistakes(outline.problems);
  const problems =
    outline.tasks.length === 0 ? ["`tasks` is empty."] : problemsOf(draft.issue, outline, { offer });
  if (problems.length > 0) return planMistakes(problems);
  fanOut(draft, outline, commission);
  return undefined;
}

/** What a label starts in place of one plain thread. Gives the reason if it starts nothing. */
export function startByLabel(
  draft: Draft,
  mode: Mode | undefined,
  commission: Commission,
  { offer, subIssues = [], leftOut: others = [] }: Labelled,
): string | undefined {
  if (mode !== "home" && holdsPlan(commission.task.body)) return startWritten(draft, commission, offer);
  if (mode === "home" || (mode === "plan" && subIssues.length === 0)) {
    if (draft.issue.threads.length >= MOST_THREADS) return TOO_MANY_THREADS;
    const kind = mode === "home" ? mode : "planner";
    startThread(draft, { ...commission, kind }, { origin: "task", by: commission.askedBy, text: "" });
    return undefined;
  }
  if (subIssues.length === 0) return leftOut(others);
  const outline = outlineOf(subIssues);
  const problems = problemsOf(draft.issue, outline, { offer });
  if (problems.length > 0) return planMistakes(problems);
  fanOut(draft, outline, commission, { partial: others.length > 0 });
  if (others.length > 0) draft.say({ number: draft.issue.key.number }, leftOut(others));
  return undefined;
}
