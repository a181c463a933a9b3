import { z } from "zod";
import { SCHEDULE_EFFECTS } from "../repository/schedules/documents.ts";
import { togetherCheckSchema } from "./batch-status.ts";
import { accessLossSchema, replyTargetSchema, unitSchema } from "./documents.ts";

const thread = z.string();
const noticeId = z.union([z.number(), z.string()]);

/** The key of effects that are about the whole App. No repository has the id. */
export const APP = { repo: 0, number: 0 };

const reactableSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["comment", "review-comment"]), id: z.number() }),
  z.object({ kind: z.literal("review"), node: z.string() }),
]);

const landingCommand = z.object({
  id: z.number(),
  at: z.number(),
  writtenAt: z.number().optional(),
  by: z.string(),
  place: replyTargetSchema,
  pull: z.object({ number: z.number(), commit: z.string().optional() }).optional(),
});

/**
 * What a rule can ask to have done. Most effects only name a thread: their job reads the document, and does what is
 * still wanted by then. src/effects.ts has the job and the policy of each.
 */
export const effectSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("deliveries") }),
  z.object({ type: z.literal("run"), thread }),
  z.object({ type: z.literal("ask"), thread }),
  z.object({ type: z.literal("verify"), thread }),
  z.object({ type: z.literal("publish"), thread }),
  z.object({ type: z.literal("settle"), thread }),
  z.object({ type: z.literal("wake"), thread }),
  z.object({ type: z.literal("ci"), thread }),
  z.object({ type: z.literal("bot-reviews"), thread }),
  ...SCHEDULE_EFFECTS,
  z.object({ type: z.literal("sync-installations") }),
  z.object({ type: z.literal("failed-deliveries") }),
  /** `count` is 0 at a server's start. */
  z.object({ type: z.literal("maintenance"), count: z.number(), retentionDays: z.number() }),
  z.object({ type: z.literal("reconcile"), installation: z.number(), pushedAt: z.number().optional() }),
  z.object({ type: z.literal("access"), installation: z.number(), lost: accessLossSchema.optional() }),
  z.object({ type: z.literal("labels"), installation: z.number() }),
  z.object({ type: z.literal("diff"), id: z.string(), from: z.string(), to: z.string() }),
  z.object({ type: z.literal("batches"), installation: z.number() }),
  z.object({ type: z.literal("outdated"), installation: z.number() }),
  z.object({ type: z.literal("outdated-on-worker"), installation: z.number() }),
  z.object({
    type: z.literal("together-check"),
    installation: z.number(),
    number: z.number(),
    check: togetherCheckSchema,
  }),
  z.object({ type: z.literal("stacks"), installation: z.number() }),
  z.object({ type: z.literal("land"), installation: z.number(), base: z.string() }),
  landingCommand.extend({
    type: z.literal("landing-request"),
    what: z.enum(["stack", "all"]),
    overlap: z.boolean(),
    despite: z.array(z.string()).default([]),
  }),
  landingCommand.extend({ type: z.literal("landing-stop") }),
  z.object({ type: z.literal("recheck") }),
  z.object({ type: z.literal("notify-waiting") }),
  z.object({ type: z.literal("observe") }),
  z.object({
    type: z.literal("raise-budget"),
    unit: unitSchema,
    amount: z.number(),
    by: z.string(),
    at: z.number(),
  }),
  z.object({ type: z.literal("retire-pull"), number: z.number() }),
  z.object({ type: z.literal("status"), number: z.number() }),
  z.object({
    type: z.literal("notice"),
    id: noticeId,
    /** The notice that must be posted first. */
    after: noticeId.optional(),
    place: replyTargetSchema,
    body: z.string(),
    at: z.number(),
  }),
  z.object({
    type: z.literal("react"),
    id: z.number(),
    to: reactableSchema,
    content: z.enum(["eyes", "confused"]),
  }),
  z.object({
    type: z.literal("fork-to-issue"),
    id: z.number(),
    at: z.number(),
    by: z.string(),
    text: z.string(),
    place: replyTargetSchema,
    agent: z.object({ harness: z.string(), model: z.string().optional() }),
  }),
]);

export const effectTypeSchema = z.enum(effectSchema.options.map(({ shape }) => shape.type.value));

export type Effect = z.output<typeof effectSchema>;
export type EffectType = Effect["type"];
export type EffectOf<Type extends EffectType> = { [One in Effect as One["type"]]: One }[Type];
export type ThreadEffectType = Extract<Effect, { thread: string }>["type"];
export type Reactable = z.output<typeof reactableSchema>;

export interface PlannedEffect {
  effect: Effect;
  /** Plans it on this document of the repository, instead of the one being changed. */
  on?: number;
  /** Not before this time. */
  at?: number;
  /** It starts only while fewer than `limit` effects hold a slot of this name. */
  slot?: { name: string; limit: number };
  /** What its worker must have, and the worker to use if that one is free soon. */
  needs?: string[];
  prefers?: string;
}
