import { z } from "zod";
import { conventionKeys } from "./conventions.ts";
import { agentChoice, harnessChoice } from "./harnesses.ts";
import { glob } from "./plan.ts";
import { reviewBots } from "./review-bots.ts";
import { schedulesSchema } from "./schedules.ts";
import { shellCommand } from "./shell.ts";
import { dollars, durationText, tokens } from "./units.ts";
import { variablesSchema } from "./variables.ts";

export const REPOSITORY_CONFIG_PATH = ".github/coppice.yml";

export const repositorySchema = z.strictObject({
  label: z.string().trim().min(1).max(50).default("agent"),
  harness: harnessChoice.optional(),
  fallback: z.array(agentChoice).max(10).default([]),
  permissions: z.enum(["allow", "ask"]).default("allow"),
  setup: shellCommand.optional(),
  verify: z.union([shellCommand, z.array(shellCommand).min(1)]).optional(),
  env: variablesSchema.optional(),
  checks: z.array(z.string().trim().min(1)).min(1).optional(),
  concurrency: z.int().min(1).default(4),
  "max-open-prs": z.int().min(1).default(25),
  ...conventionKeys,
  "bare-commands": z.boolean().default(true),
  "review-bots": reviewBots,
  autofix: z
    .strictObject({
      rounds: z.int().min(0).default(3),
      review: z.boolean().default(true),
      verify: z.boolean().default(true),
      ci: z.boolean().default(true),
      together: z.boolean().default(true),
    })
    .prefault({}),
  together: z
    .strictObject({
      enabled: z.boolean().default(true),
      label: z.string().trim().min(1).max(50).default("together"),
      "max-runs": z.int().min(1).default(50),
      deadline: durationText.default("1h"),
      outsiders: z.boolean().default(false),
    })
    .prefault({}),
  plan: z
    .strictObject({
      approve: z.boolean().default(true),
      "max-tasks": z.int().min(2).max(25).default(12),
      shared: z.array(glob).max(100).default([]),
    })
    .prefault({}),
  delegation: z
    .strictObject({
      depth: z.int().min(0).max(5).default(2),
      from: z.array(z.string().regex(/^[\w.-]+\/[\w.-]+$/, "a repository, as owner/name")).default([]),
    })
    .prefault({}),
  land: z
    .strictObject({
      as: z.enum(["each", "integration"]).default("each"),
      method: z.enum(["merge", "squash", "rebase"]).optional(),
    })
    .prefault({}),
  budget: z
    .strictObject({
      run: dollars.default(5),
      issue: dollars.default(20),
      day: dollars.default(100),
      tokens: z
        .strictObject({ run: tokens.optional(), issue: tokens.optional(), day: tokens.optional() })
        .prefault({}),
    })
    .prefault({}),
});

/** Every issue's document holds a copy of the config, and none needs the schedules. */
export const repositoryFileSchema = repositorySchema.extend({ schedules: schedulesSchema.default({}) });

export type RepositoryConfig = z.output<typeof repositorySchema>;
