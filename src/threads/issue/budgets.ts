import type { Issue, Limit, Thread } from "../model/documents.ts";
import type { Draft } from "./draft.ts";
import { callForHelp, resume } from "./transitions.ts";
import type { Usage } from "../model/usage.ts";
import { budgetReached } from "../wording/spending.ts";

/** Whoever lowers a budget in dollars means it for a model with no price too. An agent's tokens are mostly cached ones. */
const TOKENS_PER_DOLLAR = 2_000_000;

/** The meter's totals, which count runs that are under way too. A day is a repository's, in UTC. */
export interface Spending {
  run?: Usage;
  issue?: Usage;
  day?: Usage;
  repository?: Usage;
  /** What `/budget day` has set for today. */
  dayLimit: Partial<Record<Limit["unit"], number>>;
}

export function limitOf(issue: Issue, spending: Spending, { scope, unit }: Omit<Limit, "amount">): number {
  const { budget } = issue.config;
  const set = scope === "day" ? spending.dayLimit : issue.limits?.[scope];
  const dollars = set?.dollars ?? budget[scope];
  return unit === "dollars"
    ? dollars
    : (set?.tokens ?? budget.tokens[scope] ?? Math.ceil(dollars * TOKENS_PER_DOLLAR));
}

/** Tokens count against a budget only where dollars cannot. */
export function amountOf(usage: Usage | undefined, unit: Limit["unit"]): number {
  if (!usage) return 0;
  return unit === "dollars" ? (usage.dollars ?? 0) : usage.unpriced + usage.subscription;
}

/** The widest budget that is used up, since raising a narrower one would not help. */
export function reachedLimit(issue: Issue, spending: Spending, unit: Limit["unit"]): Limit | undefined {
  return (["day", "issue", "run"] as const)
    .map((scope) => ({ scope, unit, amount: limitOf(issue, spending, { scope, unit }) }))
    .find(({ scope, amount }) => amountOf(spending[scope], unit) >= amount);
}

export function stopAtBudget(
  draft: Draft,
  thread: Thread,
  limit: Limit,
  message = thread.runs.at(-1)?.message,
): void {
  callForHelp(draft, thread, "needs-you", budgetReached(limit), message, { limit });
}

export const limitHolding = ({ hold }: Thread) =>
  hold?.state === "needs-you" && !hold.limit?.of ? hold.limit : undefined;

/** Gives the threads that go on. */
export function budgetRaised(draft: Draft, { scope, unit }: Omit<Limit, "amount">, by: string): Thread[] {
  const held = draft.issue.threads.filter((thread) => {
    const limit = limitHolding(thread);
    return limit?.scope === scope && limit.unit === unit;
  });
  for (const thread of held) resume(draft, thread, by);
  return held;
}
