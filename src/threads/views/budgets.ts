import { type BudgetSettings, getAmountSpent, getBudgetLimit } from "../issue/budgets.ts";
import type { BudgetLimit, Unit } from "../model/documents.ts";
import type { Spending, Usage } from "../model/usage.ts";

/** From this share on, a budget is nearly used up. */
const NEARLY = 0.8;

export interface BudgetUse {
  unit: Unit;
  limit: number;
  /** Of the limit. It can be over 1. */
  share: number;
  level: "fine" | "nearly" | "used-up";
}

/** The budgets that limit some of `usage`: dollars what has a price, and tokens the rest. */
export function listBudgetUses(
  settings: BudgetSettings,
  dayLimit: Spending["dayLimit"],
  scope: BudgetLimit["scope"],
  usage: Usage | undefined,
): BudgetUse[] {
  const hasUnpriced = getAmountSpent(usage, "tokens") > 0;
  const units = (["dollars", "tokens"] as const).filter((unit) =>
    unit === "tokens" ? hasUnpriced : usage?.dollars !== undefined || !hasUnpriced,
  );
  return units.map((unit) => {
    const limit = getBudgetLimit(settings, { dayLimit }, { scope, unit });
    const share = getAmountSpent(usage, unit) / limit;
    return { unit, limit, share, level: share >= 1 ? "used-up" : share >= NEARLY ? "nearly" : "fine" };
  });
}
