import { z } from "zod";
import { trialResultSchema } from "../../checks/verdict.ts";
import {
  leftToCiSchema,
  SERVICE_NAMES,
  servicesSchema,
  TOOL_NAMES,
  toolsSchema,
} from "../../config/schema/environment.ts";

/** What decides whether a tree passes. */
const verifyMethod = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("commands"),
    setup: z.string().optional(),
    verify: z.array(z.string()),
    env: z.record(z.string(), z.string()).optional(),
    reports: z.array(z.string()).optional(),
    tools: toolsSchema.optional(),
    services: servicesSchema.optional(),
    required: z.array(z.enum([...TOOL_NAMES, ...SERVICE_NAMES])).optional(),
    fromCi: z.array(z.string()).optional(),
    leftToCi: z.array(leftToCiSchema).optional(),
  }),
  z.object({ kind: z.literal("ci"), names: z.array(z.string()) }),
  z.object({ kind: z.literal("none"), why: z.string() }),
]);

const member = z.object({
  number: z.number(),
  head: z.string(),
  /** The PR that it is stacked on. */
  on: z.number().optional(),
  /** The log of its own checks, if it is known to fail them. */
  fails: z.string().optional(),
  /** No automatic repair can change it. */
  stays: z.boolean().optional(),
});

/** Everything that the result of a search depends on. */
export const searchInputSchema = z.object({
  base: z.object({ branch: z.string(), commit: z.string() }),
  members: z.array(member),
  method: verifyMethod,
  maxRuns: z.number(),
  /** When a writer last asked for verification. Failures from before then are run again. */
  askedAt: z.number(),
});

/** The latest search of one base's batch, for the PRs that pass together. */
const search = z.object({
  base: z.string(),
  /** Set while it is under way. It finishes on this input, even if the PRs change. */
  running: z.object({ id: z.string(), input: searchInputSchema }).optional(),
  /** Set once its results are published: a digest of its input. */
  published: z.string().optional(),
});

export const outcomeSchema = trialResultSchema.extend({
  comparedWith: z.string().optional(),
  flaky: z.boolean().optional(),
  blamed: z.array(z.array(z.string())).optional(),
  accepted: z.array(z.string()).optional(),
});

export const searchesSchema = z.object({ searches: z.array(search).default([]) });

export type VerifyMethod = z.output<typeof verifyMethod>;
export type CommandsMethod = Extract<VerifyMethod, { kind: "commands" }>;
export type Member = z.output<typeof member>;
export type SearchInput = z.output<typeof searchInputSchema>;
export type Search = z.output<typeof search>;
export type Searches = z.output<typeof searchesSchema>;

/** A search that is neither `running` nor `published` is forgotten. */
export type SearchEvent = { type: "search-saved" } & Search;

export function applyToSearches(document: Searches, { base, running, published }: SearchEvent): void {
  document.searches = document.searches.filter((other) => other.base !== base);
  if (running || published) document.searches.push({ base, running, published });
}
