import { Hono } from "hono";
import { z } from "zod";
import { fullName } from "../state/state.ts";
import { findQueueRule } from "../rules/protection.ts";
import { parseBody, nonBlankText, authorizeWrite, type Api } from "./request.ts";

const methods = { MERGE: "merge", SQUASH: "squash", REBASE: "rebase" } as const;

const queueRule = z.object({
  type: z.literal("merge_queue", "must be merge_queue: the local GitHub knows no other rule"),
  parameters: z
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
});

// GitHub allows no wildcard where there is a merge queue.
const branch = z.string().regex(/^(~DEFAULT_BRANCH|refs\/heads\/[^*]+)$/, "must name one branch");

const newRuleset = z.object({
  name: nonBlankText(100),
  target: z.literal("branch").default("branch"),
  enforcement: z.enum(["active", "disabled"]),
  conditions: z.object({
    ref_name: z.object({ include: z.array(branch), exclude: z.tuple([]).default([]) }),
  }),
  rules: z.tuple([queueRule]),
});

export const rulesets = new Hono<Api>();

rulesets.post("/rulesets", (c) => {
  const { repo } = authorizeWrite(c, "administration", "admin");
  const ruleset = parseBody(c, newRuleset);
  const [{ parameters }] = ruleset.rules;
  const { include } = ruleset.conditions.ref_name;
  const id = repo.github.nextId();
  if (ruleset.enforcement === "active") {
    repo.queueRules.push({ rulesetId: id, include, method: methods[parameters.merge_method], parameters });
  }
  return c.json({ ...ruleset, id, source_type: "Repository", source: fullName(repo) }, 201);
});

// Classic protection does not show in this list.
rulesets.get("/rules/branches/:name{.+}", (c) => {
  const { repo } = c.var;
  const rule = findQueueRule(repo, c.req.param("name"));
  if (!rule) return c.json([]);
  const source = { ruleset_source_type: "Repository", ruleset_source: fullName(repo) };
  return c.json([
    { type: "merge_queue", parameters: rule.parameters, ruleset_id: rule.rulesetId, ...source },
  ]);
});
