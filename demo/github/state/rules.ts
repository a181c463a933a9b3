import { z } from "zod";
import type { Team, User } from "./accounts.ts";

export type MergeMethod = "merge" | "squash" | "rebase";

const withParameters = <Type extends string, Parameters extends z.ZodType>(
  type: Type,
  parameters: Parameters,
) => z.object({ type: z.literal(type), parameters });

/** A rule as the API of rulesets has it. */
export const rulesetRule = z.discriminatedUnion("type", [
  z.object({
    type: z.enum([
      "creation",
      "update",
      "deletion",
      "non_fast_forward",
      "required_linear_history",
      "required_signatures",
    ]),
  }),
  withParameters("required_deployments", z.object({ required_deployment_environments: z.array(z.string()) })),
  withParameters(
    "required_status_checks",
    z.object({
      required_status_checks: z.array(z.object({ context: z.string(), integration_id: z.int().optional() })),
      strict_required_status_checks_policy: z.boolean(),
      do_not_enforce_on_create: z.boolean().optional(),
    }),
  ),
  withParameters(
    "pull_request",
    z
      .object({
        required_approving_review_count: z.int().min(0).max(10).default(0),
        dismiss_stale_reviews_on_push: z.boolean().default(false),
        require_last_push_approval: z.boolean().default(false),
        required_review_thread_resolution: z.boolean().default(false),
        require_code_owner_review: z.literal(false, "the local GitHub has no code owners").default(false),
        allowed_merge_methods: z
          .array(z.enum(["merge", "squash", "rebase"]))
          .min(1)
          .optional(),
      })
      .prefault({}),
  ),
  withParameters(
    "merge_queue",
    z
      .object({
        merge_method: z.enum(["MERGE", "SQUASH", "REBASE"]).default("MERGE"),
        grouping_strategy: z.enum(["ALLGREEN", "HEADGREEN"]).default("ALLGREEN"),
        check_response_timeout_minutes: z.int().default(60),
        max_entries_to_build: z.int().default(5),
        max_entries_to_merge: z.int().default(5),
        min_entries_to_merge: z.int().default(1),
        min_entries_to_merge_wait_minutes: z.int().default(5),
      })
      .prefault({}),
  ),
]);

/** Classic protection is stored as such rules too. It has three that no ruleset has. */
export type Rule =
  | z.output<typeof rulesetRule>
  | { type: "conversation_resolution" | "restrictions" | "lock" };

export interface Protection {
  /** `except` lists who may pass that one rule. */
  rules: (Rule & { except?: (User | Team)[] })[];
  enforceAdmins: boolean;
}

export const bypassActor = z.object({
  actor_type: z.enum(["Integration", "OrganizationAdmin", "RepositoryRole", "Team", "User"]),
  actor_id: z.int().nullish(),
  bypass_mode: z.enum(["always", "pull_request", "exempt"]).default("always"),
});

export interface Ruleset {
  id: number;
  name: string;
  enforcement: "active" | "evaluate" | "disabled";
  /** Patterns for full names of refs, `~ALL` or `~DEFAULT_BRANCH`. */
  conditions: { ref_name: { include: string[]; exclude: string[] } };
  bypass_actors: z.output<typeof bypassActor>[];
  rules: z.output<typeof rulesetRule>[];
}

/** What a repository asks of pushes and merges. */
export interface RepoRules {
  allows: Record<MergeMethod, boolean>;
  /** By branch name or pattern, oldest first. */
  protections: Map<string, Protection>;
  rulesets: Ruleset[];
  /** The successful ones. */
  deployments: { sha: string; environment: string }[];
}

export const newRepoRules = (): RepoRules => ({
  allows: { merge: true, squash: true, rebase: true },
  protections: new Map(),
  rulesets: [],
  deployments: [],
});
