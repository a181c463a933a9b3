import { z } from "zod";
import { flag, trimmed, labelSchema, listSchema, optional, section } from "./builders.ts";
import { conventionKeys } from "./conventions.ts";
import { servicesSchema, toolsSchema, writtenServicesSchema, writtenToolsSchema } from "./environment.ts";
import { glob } from "./globs.ts";
import { agentChoice, harnessChoice } from "./harnesses.ts";
import { reviewBots } from "./review-bots.ts";
import { schedulesSchema, timingSchema } from "./schedules.ts";
import { shellCommand } from "./shell.ts";
import { dollars, durationText, tokens } from "./units.ts";
import { variablesSchema } from "./variables.ts";
import { tags } from "./tags.ts";

export const DEFAULT_LABEL = "agent";
export const REPOSITORY_CONFIG_PATH = ".github/coppice.yml";

const tokenBudget = (description: string) => optional(tokens, description, "2 million for each dollar");

/** A new key needs only its line here, with a description. `script/docs` then updates the manual and schema/. */
export const repositorySchema = z.strictObject({
  label: labelSchema.default(DEFAULT_LABEL).describe("The label that starts a thread"),
  harness: optional(
    harnessChoice,
    "The coding agent, among those that the operator offers",
    "The operator's first",
  ),
  fallback: z
    .array(agentChoice)
    .max(10)
    .default([])
    .describe("Harnesses that take over at a [usage limit](budgets.md#usage-limits)"),
  permissions: z
    .enum(["allow", "ask"])
    .default("allow")
    .describe("`allow`, or `ask` to have agents ask for [permission](commands.md#questions-and-permissions)"),
  setup: optional(shellCommand, "What prepares a checkout: a shell command, or `none`", "Detected"),
  verify: optional(
    z.union([shellCommand, z.array(shellCommand).min(1)]),
    "What must pass: a shell command, a list of them, `ci` or `none`",
    "Detected",
  ),
  tools: optional(
    writtenToolsSchema,
    "[Versions of tools](detection.md#tools-and-services-in-the-config), such as `{ node: 24, java: 21 }`",
    "Detected",
  ),
  services: optional(
    writtenServicesSchema,
    "[Databases](detection.md#tools-and-services-in-the-config) for agents and checks, such as `{ postgres: 16, redis: 7 }`, or `none`",
    "Detected",
  ),
  "test-reports": optional(
    listSchema(glob, 20),
    "The JUnit XML files that `verify` writes, for a test runner that Coppice does not [know](../use/evidence.md#test-runners)",
    "Those of Maven and Gradle",
  ),
  env: variablesSchema
    .optional()
    .describe("[Variables](toolchains.md#variables) for `setup`, `verify` and the agent. Not for secrets."),
  checks: optional(
    z.array(trimmed.min(1)).min(1),
    "With `verify: ci`, the names of the CI checks that decide",
    "The base's required checks",
  ),
  concurrency: z.int().min(1).default(4).describe("Agents at once in this repository, over all workers"),
  "runs-on": tags
    .default([])
    .describe("[Tags](workers.md#tags) that a worker needs for this repository's agents and checks"),
  "after-crash": z
    .enum(["resume", "hold"])
    .default("resume")
    .describe("`resume` a run whose worker died, or `hold` it for `/resume`"),
  "max-open-prs": z
    .int()
    .min(1)
    .default(25)
    .describe(
      "With this many of Coppice's pull requests open, further work [waits for reviews](conventions.md#pull-requests)",
    ),
  ...conventionKeys,
  "bare-commands": flag(true, "With `false`, only `/coppice NAME` is a command"),
  review: optional(
    z.union([
      z.boolean(),
      z.strictObject({ harness: agentChoice.optional().describe("The reviewer, with a model if you like") }),
    ]),
    "Whether a second agent [reviews each pull request](../use/review.md#have-an-agent-review-a-pull-request) before people are asked: `true`, or the reviewer, as `{ harness: codex }`",
    "`false`",
  ),
  "review-bots": reviewBots.describe("Bots whose [findings](commands.md#review-bots) start a fix"),
  autofix: section("Fixes that nobody has to ask for", {
    rounds: z
      .int()
      .min(0)
      .default(3)
      .describe(
        "[Automatic fixes](commands.md#automatic-fixes) for one thread; 0 turns them all off. A writer's review uses no round.",
      ),
    review: flag(true, "Whether a review starts a fix"),
    verify: flag(true, "Whether a failure of `verify` starts a fix"),
    ci: flag(true, "Whether a failure of CI starts a fix"),
    together: flag(true, "Whether a failure together with other pull requests starts a fix"),
  }),
  together: section("Verifying the open pull requests together", {
    enabled: flag(true, "Verify the open pull requests [together](together.md)"),
    label: labelSchema
      .default("together")
      .describe("The label that adds a person's pull request to the batch"),
    "max-runs": z.int().min(1).default(100).describe("Runs for one search"),
    deadline: durationText
      .default("1h")
      .describe(
        "How long a landing waits for a check that runs or is required, and `verify: ci` for a commit's checks",
      ),
    outsiders: flag(
      false,
      "Whether commits from other repositories may be pushed here, for `verify: ci` or an integration pull request",
    ),
  }),
  plan: section("Splitting an issue into tasks", {
    approve: flag(true, "With `false`, a planner's [plan](plans.md) starts without `/plan go`"),
    "max-tasks": z.int().min(2).max(25).default(12).describe("The most tasks in a plan, up to 25"),
    shared: z.array(glob).max(100).default([]).describe("Paths that any task may change"),
  }),
  delegation: section("Agents that give work to other agents", {
    depth: z
      .int()
      .min(0)
      .max(5)
      .default(2)
      .describe("How deep agents may [delegate](agent-tools.md#delegation); 0 turns it off"),
    from: z
      .array(z.string().regex(/^[\w.-]+\/[\w.-]+$/, "a repository, as owner/name"))
      .default([])
      .describe("Repositories, as `owner/name`, whose agents may delegate into this one"),
  }),
  land: section("How pull requests land", {
    auto: z
      .enum(["off", "approved"])
      .default("off")
      .describe(
        "With `approved`, a writer's approval puts a pull request in the [landing queue](landing.md)",
      ),
    as: z
      .enum(["each", "integration"])
      .default("each")
      .describe("`each`, or `integration`: `/land all` merges one pull request that holds them all"),
    method: optional(
      z.enum(["merge", "squash", "rebase"]),
      "`merge`, `squash` or `rebase`",
      "The first that is allowed",
    ),
  }),
  budget: section("Hard stops for spending", {
    run: dollars.default(5).describe("The [budget](budgets.md#budgets) of one run, in dollars"),
    issue: dollars.default(20).describe("The budget of one issue, in dollars"),
    day: dollars.default(100).describe("The repository's budget for one day, in dollars"),
    tokens: section("Budgets in tokens, for models that have no price", {
      run: tokenBudget("One run's budget for what has no price, as `500K` or `10M`"),
      issue: tokenBudget("One issue's budget for what has no price"),
      day: tokenBudget("One day's budget for what has no price"),
    }),
  }),
});

/** The schedules and the digest are apart, because every issue's document holds a copy of the config and none needs them. */
export const repositoryFileSchema = repositorySchema.extend({
  schedules: schedulesSchema
    .default({})
    .describe(
      "Recurring tasks, [by name](schedules.md), each with `cron`, `timezone`, `task`, `title`, `harness` and `notify`",
    ),
  digest: timingSchema.optional().describe("When to post the [digest](../use/digest.md)"),
});

/** Stored globs are not checked again, so a document still opens if an earlier release accepted an invalid one. */
const storedGlobs = z.array(z.string());
const { push, plan } = repositorySchema.shape;

/** The config as documents store it. `file` is where it was read, unless that is the usual path. */
export const storedConfigSchema = repositorySchema.extend({
  file: z.string().optional(),
  tools: toolsSchema.optional(),
  services: servicesSchema.optional(),
  push: push
    .unwrap()
    .extend({ protected: storedGlobs.default(push.parse(undefined).protected) })
    .prefault({}),
  plan: plan
    .unwrap()
    .extend({ shared: storedGlobs.default([]) })
    .prefault({}),
});

export type RepositoryConfig = z.output<typeof storedConfigSchema>;
export type Budget = RepositoryConfig["budget"];

/** The file to name in advice. It may be the owner's fallback, which a new file would replace as a whole. */
export const formatConfigPath = ({ file = REPOSITORY_CONFIG_PATH }: Pick<RepositoryConfig, "file">) =>
  `\`${file}\``;
