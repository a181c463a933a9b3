import type { Thread } from "../runner/status-comment.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const SCALES: Record<string, number> = { K: 1e3, M: 1e6, B: 1e9, T: 1e12 };
const NONE = "not reported";

/** Adds up the rounded costs in the status comments. Tokens with no price are never counted as $0. */
export function formatTotalCost(threads: Thread[]): string {
  // A thread that has not run has cost nothing.
  const started = threads.filter(({ runs, cost }) => runs > 0 || cost !== undefined);
  const costs = started.flatMap(({ cost = NONE }) => (cost === NONE ? [] : [cost]));
  if (costs.length === 0) return "none was reported";
  if (started.length === 1) return costs.join();

  const total = [sumDollars(costs), sumTokens(costs, "unpriced"), sumTokens(costs, "on a subscription")];
  const parts = started.map(({ id, cost = NONE }) => `${id}: ${cost}`);
  return `${total.filter(Boolean).join(", and ")} (${parts.join("; ")})`;
}

function sumDollars(costs: string[]): string | undefined {
  const sum = costs.reduce((total, cost) => total + Number(/^\$([\d.]+)/.exec(cost)?.[1] ?? 0), 0);
  if (sum > 0) return `about $${sum.toFixed(2)}`;
  const small = costs.filter((cost) => cost.startsWith("under $")).length;
  if (small > 0) return `under $${(small / 100).toFixed(2)}`;
  // A model whose price is zero.
  return costs.some((cost) => cost.startsWith("$")) ? "$0.00" : undefined;
}

function sumTokens(costs: string[], kind: string): string | undefined {
  const sum = costs.reduce((total, cost) => {
    const [, amount = 0, scale = ""] = new RegExp(`([\\d.]+)([KMBT]?) tokens ${kind}`).exec(cost) ?? [];
    return total + Number(amount) * (SCALES[scale] ?? 1);
  }, 0);
  return sum > 0 ? `${compact.format(sum)} tokens ${kind}` : undefined;
}
