import type { BudgetLimit, Issue, Message, Thread } from "../model/documents.ts";
import type { Spending, Usage } from "../model/usage.ts";
import { budgetReached } from "../wording/spending.ts";
import type { IssueDraft } from "./draft.ts";
import { holdForHuman, resume } from "./transitions.ts";

/** So that a lower dollar budget also limits models with no price. Most of an agent's tokens are cheap cached ones. */
const TOKENS_PER_DOLLAR = 2_000_000;

type Budget = Omit<BudgetLimit, "amount">;

/** The config's budgets, and what `/budget` has set for an issue. */
export type BudgetSettings = Pick<Issue, "limits"> & { config: Pick<Issue["config"], "budget"> };

export function getBudgetLimit(issue: BudgetSettings, spending: Spending, { scope, unit }: Budget): number {
  const { budget } = issue.config;
  const set = scope === "day" ? spending.dayLimit : issue.limits?.[scope];
  const dollars = set?.dollars ?? budget[scope];
  return unit === "dollars"
    ? dollars
    : (set?.tokens ?? budget.tokens[scope] ?? Math.ceil(dollars * TOKENS_PER_DOLLAR));
}

/** Tokens count against a budget only if they have no price in dollars. */
export function getAmountSpent(usage: Usage | undefined, unit: Budget["unit"]): number {
  if (!usage) return 0;
  return unit === "dollars" ? (usage.dollars ?? 0) : usage.unpriced + usage.subscription;
}

/** The widest budget that is used up, since raising a narrower one would not help. */
export function findReachedLimit(issue: Issue, spending: Spending, unit: Budget["unit"]) {
  return (["day", "issue", "run"] as const)
    .map((scope) => ({ scope, unit, amount: getBudgetLimit(issue, spending, { scope, unit }) }))
    .find(({ scope, amount }) => getAmountSpent(spending[scope], unit) >= amount);
}

export const stopAtBudget = (draft: IssueDraft, thread: Thread, limit: BudgetLimit, message?: Message) =>
  holdForHuman(draft, thread, budgetReached(limit), message, { limit });

export const getBlockingLimit = ({ hold }: Thread) =>
  hold?.state === "needs-you" && !hold.limit?.of ? hold.limit : undefined;

/** Returns the resumed threads. */
export function resumeAfterRaise(draft: IssueDraft, { scope, unit }: Budget, by: string): Thread[] {
  const held = draft.issue.threads.filter((thread) => {
    const limit = getBlockingLimit(thread);
    return limit?.scope === scope && limit.unit === unit;
  });
  for (const thread of held) resume(draft, thread, by);
  return held;
}
