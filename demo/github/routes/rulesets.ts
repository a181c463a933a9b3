import { Hono, type Context } from "hono";
import { z } from "zod";
import { fullName, type Repo } from "../state/state.ts";
import { bypassActor, rulesetRule, type Ruleset } from "../state/rules.ts";
import { canWrite } from "../rules/access.ts";
import { getBypass, listRulesets } from "../rules/branch-rules.ts";
import { parseBody, nonBlankText, authorizeWrite, paginate, requireById, type Api } from "./request.ts";

const patterns = z.array(z.string().regex(/^(~ALL|~DEFAULT_BRANCH|refs\/heads\/.+)$/)).default([]);

const newRuleset = z
  .object({
    name: nonBlankText(100),
    target: z.literal("branch").default("branch"),
    enforcement: z.enum(["active", "evaluate", "disabled"]),
    conditions: z.object({ ref_name: z.object({ include: patterns, exclude: patterns }) }),
    bypass_actors: z.array(bypassActor).default([]),
    rules: z.array(rulesetRule).default([]),
  })
  .refine(
    ({ rules, conditions }) =>
      rules.every(({ type }) => type !== "merge_queue") ||
      !conditions.ref_name.include.some((pattern) => /\*|^~ALL$/.test(pattern)),
    "Wildcard ref names are not supported when merge queue is enabled",
  );

/** Only who may edit a ruleset sees who may bypass it. */
function rulesetView({ var: { repo }, env: { caller } }: Context<Api>, ruleset: Ruleset) {
  const { bypass_actors, ...shown } = ruleset;
  return {
    ...shown,
    ...(caller && canWrite(repo, caller, "administration", "admin") && { bypass_actors }),
    source_type: "Repository",
    source: fullName(repo),
    current_user_can_bypass: caller && getBypass(repo, ruleset, caller.user),
  };
}

function listRuleViews(repo: Repo, branch: string) {
  const source = { ruleset_source_type: "Repository", ruleset_source: fullName(repo) };
  return listRulesets(repo, branch).flatMap(({ id, rules }) =>
    rules.map((rule) => ({ ...rule, ruleset_id: id, ...source })),
  );
}

export const rulesets = new Hono<Api>();

rulesets.post("/rulesets", (c) => {
  const { repo } = authorizeWrite(c, "administration", "admin");
  const ruleset = { ...parseBody(c, newRuleset), id: repo.github.nextId() };
  repo.rulesets.push(ruleset);
  return c.json(rulesetView(c, ruleset), 201);
});

rulesets.get("/rulesets/:id", (c) => c.json(rulesetView(c, requireById(c, c.var.repo.rulesets))));

rulesets.delete("/rulesets/:id", (c) => {
  const { repo } = authorizeWrite(c, "administration", "admin");
  repo.rulesets.splice(repo.rulesets.indexOf(requireById(c, repo.rulesets)), 1);
  return c.body(null, 204);
});

// Classic protection does not show in this list. The branch need not exist.
rulesets.get("/rules/branches/:name{.+}", (c) =>
  c.json(paginate(c, listRuleViews(c.var.repo, c.req.param("name")))),
);
