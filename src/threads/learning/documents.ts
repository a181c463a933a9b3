import { z } from "zod";
import { learnRequestSchema } from "../model/documents.ts";

/** `issue` is the document in which it was asked for, and `source` the address of its comment. */
const proposedRule = learnRequestSchema.extend({ issue: z.number(), source: z.string(), rule: z.string() });

const rulesPull = z.object({ number: z.number(), branch: z.string(), base: z.string() });

/** The part of a repository's document that is for `/learn`. */
export const learningSchema = z.object({
  /** They are added one at a time, in this order. */
  proposedRules: z.array(proposedRule).default([]),
  /** The PR that collects the rules, while it is open. */
  rulesPull: rulesPull.optional(),
});

export type Learning = z.output<typeof learningSchema>;
export type ProposedRule = z.output<typeof proposedRule>;
export type RulesPull = z.output<typeof rulesPull>;
