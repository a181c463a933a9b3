import { z } from "zod";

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

/** Usage totals, including active runs. `day` is per repository, in UTC. */
export interface Spending {
  run?: Usage;
  issue?: Usage;
  day?: Usage;
  repository?: Usage;
  /** What `/budget day` has set for today. */
  dayLimit: { dollars?: number; tokens?: number };
}
