import type { Limit } from "../model/documents.ts";
import { tokensOf, type Usage } from "../model/usage.ts";
import { dollars } from "./format.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const tokens = (amount: number) => `${compact.format(amount)} tokens`;

/** What has no price is never shown as $0. */
export function costIn(usage: Usage | undefined): string {
  const { dollars: priced, unpriced = 0, subscription = 0 } = usage ?? {};
  const parts = [
    priced !== undefined && dollars(priced),
    unpriced > 0 && `${tokens(unpriced)} unpriced`,
    subscription > 0 && `${tokens(subscription)} on a subscription`,
  ];
  return parts.filter(Boolean).join(", and ") || "not reported";
}

export function tokensIn(usage: Usage | undefined): string {
  if (!usage || tokensOf(usage) === 0) return "";
  const { input, output, cacheRead, cacheWrite } = usage;
  const cached = cacheRead > 0 ? ` (${compact.format(cacheRead)} cached)` : "";
  return `${compact.format(input + cacheRead + cacheWrite)} in${cached}, ${compact.format(output)} out`;
}

/** A limit is shown exactly, however small. */
export function amountIn({ unit, amount }: Omit<Limit, "scope">): string {
  if (unit === "tokens") return tokens(amount);
  return `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 })}`;
}

export const BUDGET_OF = {
  run: "a run's budget",
  issue: "this issue's budget",
  day: "the repository's budget for today",
};

/** How a person types twice the limit. */
export function raiseOf({ scope, unit, amount }: Limit): string {
  const twice = unit === "dollars" ? `$${Number((2 * amount).toFixed(6))}` : tokens(2 * amount);
  return `\`/budget ${scope} ${twice}\``;
}

export function budgetReached(limit: Limit): string {
  const who = {
    run: "The run reached its",
    issue: "This issue has used its",
    day: "The repository has used today's",
  };
  return `${limit.of ? `${limit.of}, which delegated this work, has used its` : who[limit.scope]} budget of ${amountIn(limit)}. The work is kept.`;
}

export function waysPast(limit: Limit): string {
  if (limit.of) return `${raiseOf(limit)} on ${limit.of} raises it, and \`/resume\` here then goes on.`;
  const other = {
    run: " `/resume` goes on for one more run.",
    issue: "",
    day: " After 00:00 UTC, `/resume` goes on too.",
  };
  return `${raiseOf(limit)} raises it and goes on.${other[limit.scope]}`;
}
