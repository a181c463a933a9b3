import { z } from "zod";
import { SCHEDULE_EFFECTS } from "../repository/schedules/documents.ts";
import { togetherCheckSchema } from "./batch-status.ts";
import {
  accessLossSchema,
  agent,
  learnRequestSchema,
  reactableSchema,
  replyTargetSchema,
  unitSchema,
} from "./documents.ts";
import { resultSchema } from "./outcomes.ts";

const thread = z.string();
const installation = z.number();
const noticeId = z.union([z.number(), z.string()]);

/** The key of effects that are about the whole App. No repository has the id. */
export const APP = { repo: 0, number: 0 };

const effect = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

const landingCommand = z.object({
  id: z.number(),
  at: z.number(),
  writtenAt: z.number().optional(),
  by: z.string(),
  replyTo: replyTargetSchema,
  pull: z.object({ number: z.number(), commit: z.string().optional() }).optional(),
});

/**
 * What a rule can ask to have done. Most effects only name a thread: their job reads the document, and does what is
 * still wanted by then. src/effects.ts has the job and the policy of each.
 */
export const effectSchema = z.discriminatedUnion("type", [
  effect("deliveries", {}),
  effect("run", { thread }),
  effect("ask", { thread }),
  effect("verify", { thread }),
  effect("publish", { thread }),
  effect("settle", { thread }),
  effect("wake", { thread }),
  effect("ci", { thread, isDeadline: z.boolean().optional() }),
  effect("bot-reviews", { thread }),
  /** A person's PR has no `thread`. */
  effect("review", { id: z.number(), pull: z.number(), thread: thread.optional() }),
  effect("post-review", { id: z.number() }),
  effect("ask-people", { thread }),
  effect("compare-forks", {}),
  effect("evidence", { commit: z.string(), replyTo: replyTargetSchema }),
  effect("show-evidence", { id: z.number() }),
  ...SCHEDULE_EFFECTS,
  learnRequestSchema.extend({ type: z.literal("learn"), rule: z.string() }),
  effect("word-rule", {}),
  effect("rules-pull", { installation }),
  effect("sync-installations", {}),
  effect("failed-deliveries", {}),
  effect("maintenance", { retentionDays: z.number() }),
  /** `count` is 0 at a server's start. `poll` is `github.poll`. */
  effect("look-for-events", { count: z.number(), poll: z.number().optional() }),
  /** `pollCount` is absent where webhooks bring the news. */
  effect("reconcile", { installation, pushedAt: z.number().optional(), pollCount: z.number().optional() }),
  effect("access", { installation, lost: accessLossSchema.optional() }),
  effect("labels", { installation }),
  effect("diff", { id: z.string(), from: z.string(), to: z.string(), path: z.string().optional() }),
  effect("batches", { installation }),
  effect("trial", { installation, tree: z.string() }),
  effect("outdated", { installation }),
  effect("outdated-on-worker", { installation }),
  effect("together-check", { installation, number: z.number(), check: togetherCheckSchema }),
  effect("stacks", { installation }),
  effect("recheck-bases", { installation }),
  effect("land", { installation, base: z.string() }),
  landingCommand.extend({
    type: z.literal("landing-request"),
    what: z.enum(["stack", "all", "approval"]),
    overlap: z.boolean(),
    despite: z.array(z.string()).default([]),
    /** For `all` from the dashboard: the heads that its page showed as ready. No other lands. */
    heads: z.array(z.object({ number: z.number(), head: z.string() })).optional(),
  }),
  landingCommand.extend({ type: z.literal("landing-stop") }),
  effect("verify-update", { thread }),
  effect("show-stuck", { installation, pull: z.number() }),
  effect("answer-group", { installation, commit: z.string() }),
  effect("verify-group", { installation, commit: z.string() }),
  effect("recheck", {}),
  effect("notify-waiting", {}),
  effect("observe", {}),
  effect("raise-budget", { unit: unitSchema, amount: z.number(), by: z.string(), at: z.number() }),
  effect("retire-pull", { number: z.number() }),
  effect("status", { number: z.number() }),
  effect("notice", {
    id: noticeId,
    /** The notice that must be posted first. */
    after: noticeId.optional(),
    /** It answers a writer, so it goes first and may use the quota's reserve. */
    isUrgent: z.boolean().optional(),
    replyTo: replyTargetSchema,
    body: z.string(),
    /** What it means for `replyTo.press`, if not `done`. */
    result: resultSchema.optional(),
    /** Replies to inline comments, which make it a review. `isMissing`: it only says that the agent gave no answer. */
    answers: z.array(z.object({ to: z.number(), body: z.string(), isMissing: z.boolean() })).optional(),
    at: z.number(),
  }),
  effect("react", { id: z.number(), to: reactableSchema, content: z.enum(["eyes", "confused"]) }),
  effect("fork-to-issue", {
    id: z.number(),
    at: z.number(),
    by: z.string(),
    text: z.string(),
    replyTo: replyTargetSchema,
    agent,
  }),
]);

export const effectTypeSchema = z.enum(effectSchema.options.map(({ shape }) => shape.type.value));

export type Effect = z.output<typeof effectSchema>;
export type EffectType = Effect["type"];
export type EffectOf<Type extends EffectType> = { [One in Effect as One["type"]]: One }[Type];
export type ThreadEffectType = Extract<Effect, { thread: string }>["type"];
export type Reactable = z.output<typeof reactableSchema>;

export interface EffectRequest {
  effect: Effect;
  /** Adds it to this document of the repository, instead of the one being changed. */
  on?: number;
  /** Not before this time. */
  at?: number;
  /** It starts only while fewer than `limit` effects hold a slot of this name. */
  slot?: { name: string; limit: number };
  /** What its worker must have, and the worker to use if that one is free soon. */
  needs?: string[];
  prefers?: string;
}
