import type { BudgetLimit } from "../model/documents.ts";
import { countTokens, type Usage } from "../model/usage.ts";
import { createNumberFormat, formatDollars } from "./format.ts";

const compact = createNumberFormat({ notation: "compact", maximumSignificantDigits: 3 });

export const formatTokens = (amount: number) => `${compact(amount)} tokens`;

/** What has no price is never shown as $0. */
export function listCostParts(usage: Usage | undefined): string[] {
  const { dollars: priced, unpriced = 0, subscription = 0 } = usage ?? {};
  const parts = [
    priced !== undefined && formatDollars(priced),
    unpriced > 0 && `${formatTokens(unpriced)} unpriced`,
    subscription > 0 && `${formatTokens(subscription)} on a subscription`,
  ];
  return parts.filter((part) => part !== false);
}

export const formatCost = (usage: Usage | undefined) => listCostParts(usage).join(", and ") || "not reported";

export function formatTokenUsage(usage: Usage | undefined): string {
  if (!usage || countTokens(usage) === 0) return "";
  const { input, output, cacheRead, cacheWrite } = usage;
  const cached = cacheRead > 0 ? ` (${compact(cacheRead)} cached)` : "";
  return `${compact(input + cacheRead + cacheWrite)} in${cached}, ${compact(output)} out`;
}

/** Never 0% for something, nor 100% for less than all. */
export function formatShare(share: number): string {
  if (share > 0 && share < 0.005) return "under 1%";
  return `${share < 1 ? Math.min(99, Math.round(100 * share)) : Math.round(100 * share)}%`;
}

/** A limit is shown exactly, however small. */
export function formatAmount({ unit, amount }: Omit<BudgetLimit, "scope">): string {
  if (unit === "tokens") return formatTokens(amount);
  return `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 })}`;
}

export const BUDGET_NAMES = {
  run: "a run's budget",
  issue: "this issue's budget",
  day: "the repository's budget for today",
};

/** The command that doubles the limit. */
export function formatRaiseCommand({ scope, unit, amount }: BudgetLimit): string {
  const twice = unit === "dollars" ? `$${Number((2 * amount).toFixed(6))}` : formatTokens(2 * amount);
  return `\`/budget ${scope} ${twice}\``;
}

export function budgetUsed(limit: BudgetLimit): string {
  const who = {
    run: "The run reached its",
    issue: "This issue has used its",
    day: "The repository has used today's",
  };
  return `${limit.of ? `${limit.of}, which delegated this work, has used its` : who[limit.scope]} budget of ${formatAmount(limit)}.`;
}

export const budgetReached = (limit: BudgetLimit) => `${budgetUsed(limit)} The work is kept.`;

export function getBudgetNextSteps(limit: BudgetLimit): string {
  if (limit.of)
    return `${formatRaiseCommand(limit)} on ${limit.of} raises it, and \`/resume\` here then goes on.`;
  const other = {
    run: " `/resume` goes on for one more run.",
    issue: "",
    day: " After 00:00 UTC, `/resume` goes on too.",
  };
  return `${formatRaiseCommand(limit)} raises it and goes on.${other[limit.scope]}`;
}
