import { z } from "zod";
import type { Budget } from "../../config/schema/repository.ts";

/** The first four count tokens, and do not overlap. */
export const usageSchema = z.object({
  input: z.number().default(0),
  output: z.number().default(0),
  cacheRead: z.number().default(0),
  cacheWrite: z.number().default(0),
  /** Estimated, and absent when nothing had a price. */
  dollars: z.number().optional(),
  /** The tokens that `dollars` does not cover: those with no price, and those on a subscription. */
  unpriced: z.number().default(0),
  subscription: z.number().default(0),
});

export type Usage = z.output<typeof usageSchema>;

export const countTokens = ({ input, output, cacheRead, cacheWrite }: Usage) =>
  input + output + cacheRead + cacheWrite;

/** Undefined if none of them is known. */
export function sumUsage(all: (Usage | undefined)[]): Usage | undefined {
  const known = all.filter((usage) => usage !== undefined);
  if (known.length === 0) return undefined;
  const total = usageSchema.parse({});
  for (const usage of known) {
    for (const part of usageSchema.keyof().options) {
      if (usage[part] !== undefined) total[part] = (total[part] ?? 0) + usage[part];
    }
  }
  return total;
}

/** What a running total has grown by. A sum of dollars is not exact, so a tiny rest counts as nothing. */
export function subtractUsage(total: Usage, earlier: Usage | undefined): Usage {
  const rest = usageSchema.parse({});
  for (const part of usageSchema.keyof().options) {
    const amount = Number(((total[part] ?? 0) - (earlier?.[part] ?? 0)).toFixed(9));
    if (amount > 0) rest[part] = amount;
  }
  return rest;
}

export function scaleUsage(usage: Usage | undefined, factor: number): Usage | undefined {
  if (!usage) return undefined;
  const scaled = { ...usage };
  for (const part of usageSchema.keyof().options) {
    if (usage[part] !== undefined) scaled[part] = usage[part] * factor;
  }
  return scaled;
}

export const DAY_MS = 24 * 3600_000;
/** Spending is counted by days in UTC. */
export const formatDay = (time: number) => new Date(time).toISOString().slice(0, 10);

/** What money is spent on: a thread's run, or a kind of side turn. */
export const PURPOSES = ["run", "review", "ask", "learn"] as const;
export type Purpose = (typeof PURPOSES)[number];

/** Usage totals, including active runs. `day` is per repository, in UTC. */
export interface Spending {
  run?: Usage;
  issue?: Usage;
  day?: Usage;
  repository?: Usage;
  /** What `/budget day` has set for today. */
  dayLimit: { dollars?: number; tokens?: number };
}

/** What one repository spent on the day of `time`. */
export interface DaySpending extends Pick<Spending, "dayLimit"> {
  repo: number;
  time: number;
  usage?: Usage;
  byHarness: Map<string, Usage>;
  byPurpose: Map<string, Usage>;
  /** The config's budgets on that day. Absent if nothing was spent, and in format 1. */
  budget?: Budget;
}
