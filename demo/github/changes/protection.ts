import { z } from "zod";
import { findUser, type Repo } from "../state/state.ts";
import type { Protection } from "../state/rules.ts";
import { listTeams } from "../rules/access.ts";
import { orThrow, ApiError } from "../api-error.ts";

const actors = z.object({
  users: z.array(z.string()).default([]),
  apps: z.array(z.string()).default([]),
  teams: z.array(z.string()).default([]),
});
const flag = z.boolean().nullish();

/** Classic protection, as the REST API takes it. */
export const protectionRequest = z.object({
  required_status_checks: z
    .object({
      strict: z.boolean(),
      contexts: z.array(z.string()).default([]),
      checks: z.array(z.object({ context: z.string(), app_id: z.int().optional() })).default([]),
    })
    .nullable(),
  enforce_admins: z.boolean().nullable(),
  required_pull_request_reviews: z
    .strictObject({
      required_approving_review_count: z.int().min(0).max(6).default(1),
      dismiss_stale_reviews: z.boolean().default(false),
      require_last_push_approval: z.boolean().default(false),
      bypass_pull_request_allowances: actors.optional(),
    })
    .nullable(),
  restrictions: actors.nullable(),
  required_linear_history: flag,
  required_conversation_resolution: flag,
  allow_force_pushes: flag,
  allow_deletions: flag,
  block_creations: flag,
  lock_branch: flag,
});

/** The settings page can do more. */
export const protectionForm = protectionRequest
  .partial()
  .extend({ required_signatures: flag, required_deployments: z.array(z.string()).optional() });

type Form = z.output<typeof protectionForm>;

function toChecksRule({ strict, contexts, checks }: NonNullable<Form["required_status_checks"]>) {
  const apps = new Map(checks.map(({ context, app_id }) => [context, app_id === -1 ? undefined : app_id]));
  const required_status_checks = [...new Set([...contexts, ...apps.keys()])].map((context) => ({
    context,
    integration_id: apps.get(context),
  }));
  const parameters = { required_status_checks, strict_required_status_checks_policy: strict };
  return { type: "required_status_checks", parameters } as const;
}

export function protect(repo: Repo, pattern: string, form: Form) {
  const { required_status_checks: checks, required_pull_request_reviews: reviews, restrictions } = form;
  function findActors(listed: z.output<typeof actors> | null | undefined) {
    if (!listed) return [];
    if (repo.owner.type !== "Organization")
      throw new ApiError(422, "Only organization repositories can have users and team restrictions");
    const logins = [...listed.users, ...listed.apps.map((slug) => `${slug}[bot]`)];
    const teams = listTeams(repo).flatMap(([team]) => (listed.teams.includes(team.slug) ? team : []));
    return [
      ...teams,
      ...logins.map((login) => orThrow(findUser(repo.github, login), `There is no ${login}`, 422)),
    ];
  }
  const except = findActors(restrictions);
  const rules: (Protection["rules"][number] | false | null | undefined)[] = [
    reviews && {
      type: "pull_request",
      except: findActors(reviews.bypass_pull_request_allowances),
      parameters: {
        required_approving_review_count: reviews.required_approving_review_count,
        dismiss_stale_reviews_on_push: reviews.dismiss_stale_reviews,
        require_last_push_approval: reviews.require_last_push_approval,
        required_review_thread_resolution: false,
        require_code_owner_review: false,
      },
    },
    checks && toChecksRule(checks),
    restrictions && { type: "restrictions", except },
    restrictions && form.block_creations && { type: "creation", except },
    form.required_linear_history && { type: "required_linear_history" },
    form.required_conversation_resolution && { type: "conversation_resolution" },
    form.required_signatures && { type: "required_signatures" },
    form.required_deployments && {
      type: "required_deployments",
      parameters: { required_deployment_environments: form.required_deployments },
    },
    form.lock_branch && { type: "lock" },
    !form.allow_force_pushes && { type: "non_fast_forward" },
    !form.allow_deletions && { type: "deletion" },
  ];
  const enforceAdmins = form.enforce_admins ?? false;
  repo.protections.set(pattern, { rules: rules.flatMap((rule) => rule || []), enforceAdmins });
}
