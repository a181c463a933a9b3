import { z } from "zod";
import { storedConfigSchema } from "../../../config/schema/repository.ts";
import { replyTargetSchema } from "../../model/documents.ts";
import { usageSchema } from "../../model/usage.ts";

/** The name of the digest's timer. No schedule can have it. */
export const DIGEST = "_digest";

/** What the schedules and the digest share. */
const timer = z.object({
  name: z.string(),
  cron: z.string(),
  timezone: z.string(),
  /** When its tick is due. Absent while it is paused. */
  next: z.number().optional(),
  /** Why its last tick opened no issue, or posted no digest. */
  missed: z.string().optional(),
  /** Consecutive ticks that failed. */
  failures: z.number(),
});

const schedule = timer.extend({
  notify: z.string().optional(),
  /** The writer who last pushed a change to it, and the digest of what they pushed. */
  owner: z.string().optional(),
  digest: z.string().optional(),
  /** Without `by`, it paused itself. */
  paused: z.object({ by: z.string().optional(), why: z.string().optional() }).optional(),
  /** When the last pause or resume was requested. An older request that arrives later is ignored. */
  switchedAt: z.number().optional(),
  /** The id of the `open-scheduled-issue` effect that is under way. */
  opening: z.string().optional(),
  /** `problem`: why no agent was started on that issue. */
  last: z
    .object({ issue: z.number(), askedBy: z.string().optional(), problem: z.string().optional() })
    .optional(),
  /** Its issues that were open and unattended at the last check, and those opened since. */
  issues: z.array(z.number()),
});

/** Where one digest's period ends and the next begins. `spent` is all that the repository had spent by then. */
const digestMark = z.object({ at: z.number(), spent: usageSchema.optional() });

/** `issue` and `last` are those of the last digest that was posted. */
const digestTimer = timer.extend({ issue: z.number().optional(), last: digestMark.optional() });

/** The schedules' part of a repository's document. Tasks are not stored: each tick reads its own. */
export const schedulingSchema = z.object({
  /** Taken before the config was read, so that an older read never overwrites a newer one. */
  readAt: z.number(),
  schedules: z.array(schedule),
  digest: digestTimer.optional(),
  /** The config's mistakes. While there are any, the schedules stay as they were and their ticks wait. */
  problems: z.array(z.string()).optional(),
  /** The issue that reports the mistakes. Set from when it is asked for until it is closed. */
  alarm: z.object({ at: z.number(), tell: z.array(z.string()), issue: z.number().optional() }).optional(),
});

const request = z.object({
  at: z.number(),
  by: z.string(),
  /** The thread whose agent asks, in the name of `by`. */
  agent: z.string().optional(),
  /** The request comes from the dashboard's operator, so `by` is not a login. */
  operator: z.boolean().optional(),
  replyTo: replyTargetSchema,
  verb: z.enum(["list", "pause", "resume", "run"]),
  name: z.string().optional(),
});

const installation = z.number();
const id = z.string();

export const SCHEDULE_EFFECTS = [
  /** An issue's effect. The others are the repository's. */
  request.extend({ type: z.literal("schedule-request"), id }),
  /** `id` is the pusher's login if `human`, and otherwise only the effect's key. */
  z.object({ type: z.literal("schedules"), installation, id, human: z.boolean() }),
  /** `id` is the timer's name. */
  z.object({ type: z.literal("tick"), installation, id }),
  z.object({
    type: z.literal("open-scheduled-issue"),
    installation,
    id,
    at: z.number(),
    schedule: z.object({
      name: z.string(),
      cron: z.string(),
      timezone: z.string(),
      task: z.string(),
      title: z.string().optional(),
      harness: z.string().optional(),
      notify: z.string().optional(),
    }),
    config: storedConfigSchema,
    owner: z.string().optional(),
    /** For `/schedule run`. `issue` is where it was requested. */
    asked: request.extend({ issue: z.number() }).optional(),
  }),
  /** `time` is the scheduled time, which identifies the comment. */
  z.object({
    type: z.literal("post-digest"),
    installation,
    time: z.number(),
    end: digestMark,
    bareCommands: z.boolean(),
  }),
  z.object({ type: z.literal("alarm"), installation }),
  z.object({
    type: z.literal("paused-notice"),
    installation,
    id,
    at: z.number(),
    issue: z.number(),
    body: z.string(),
  }),
] as const;

export type Timer = z.output<typeof timer>;
export type DigestMark = z.output<typeof digestMark>;
export type Schedule = z.output<typeof schedule>;
export type Scheduling = z.output<typeof schedulingSchema>;
export type ScheduleRequest = z.output<typeof request>;

export const findSchedule = (scheduling: Scheduling | undefined, name: string | undefined) =>
  scheduling?.schedules.find((known) => known.name === name);

export const findTimer = (scheduling: Scheduling | undefined, name: string): Timer | undefined =>
  name === DIGEST ? scheduling?.digest : findSchedule(scheduling, name);
