import { findReachedLimit } from "../../threads/issue/budgets.ts";
import { issueEffect } from "../effect.ts";

/** Sets the repository's budget for the day, and resumes the issues that it had stopped. */
export const raiseBudgetEffect = issueEffect<"raise-budget">({
  key: ({ unit }) => unit,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  async run(job, { unit, amount, by, at }) {
    const { engine, issue } = job;
    const { repo } = issue.key;
    const stopped = await engine.ledger.setDayLimit(repo, at, { unit, amount });
    if (findReachedLimit(issue, await engine.ledger.spending(issue.key), unit)?.scope === "day") return;
    for (const number of new Set([issue.key.number, ...stopped]))
      await job.dispatchTo({ repo, number }, { type: "day-budget-raised", unit, by });
  },
  giveUp: "silently",
});
