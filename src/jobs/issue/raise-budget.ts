import { findReachedLimit } from "../../threads/issue/budgets.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";

/** Sets the repository's budget for the day, and resumes the issues that it had stopped. */
async function raiseBudget(job: IssueJob, { unit, amount, by, at }: EffectOf<"raise-budget">): Promise<void> {
  const { engine, issue } = job;
  const { repo } = issue.key;
  const stopped = await engine.ledger.setDayLimit(repo, at, { unit, amount });
  if (findReachedLimit(issue, await engine.ledger.spending(issue.key), unit)?.scope === "day") return;
  for (const number of new Set([issue.key.number, ...stopped]))
    await job.dispatchTo({ repo, number }, { type: "day-raised", unit, by });
}

export const raiseBudgetEffect = issueEffect<"raise-budget">({
  key: ({ unit }) => unit,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "wait",
  run: raiseBudget,
  giveUp: "silently",
});
