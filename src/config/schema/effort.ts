import { z } from "zod";
import { optional } from "./builders.ts";

/** For the types that have a fixed list. The others name their own in each run. */
const EFFORTS: Record<string, string[] | undefined> = {
  claude: ["low", "medium", "high", "xhigh", "max"],
  codex: ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"],
  gemini: ["minimal", "low", "medium", "high"],
  pi: ["off", "minimal", "low", "medium", "high", "xhigh", "max"],
};

const WORD = "one word, such as low, medium or high";

export const effort = optional(
  z
    .string(WORD)
    .trim()
    .toLowerCase()
    .regex(/^[a-z][\w-]{0,39}$/, WORD),
  "[How hard the model thinks](harnesses.md#model-and-effort), such as `low` or `high`",
  "The harness's own",
);

/** For `superRefine` on a harness's entry. */
export function checkEffort(entry: { type: string; effort?: string }, context: z.RefinementCtx): void {
  const known = EFFORTS[entry.type];
  if (entry.effort === undefined || !known || known.includes(entry.effort)) return;
  context.addIssue({ code: "invalid_value", path: ["effort"], values: known, input: entry.effort });
}
