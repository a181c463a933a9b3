import { z } from "zod";
import { textSchema, trimmed, refineWith, optional } from "./builders.ts";
import { checkCron } from "./cron.ts";
import { agentChoice } from "./harnesses.ts";
import { timeZone } from "./time-zones.ts";

const MAX_SCHEDULES = 20;

const cron = trimmed.max(200, { abort: true }).superRefine(refineWith(checkCron));

/** When something recurs. The digest has no other keys. */
export const timingSchema = z.strictObject({
  cron: cron.describe("Minute, hour, day, month and weekday. With both a day and a weekday, either fires."),
  timezone: timeZone.default("UTC").describe("An IANA name, such as Europe/Berlin"),
});

const scheduleSchema = timingSchema.extend({
  task: textSchema(10_000).describe("What the agent is told to do"),
  title: optional(textSchema(200), "The issue's title. The local date is added.", "The task's first line"),
  harness: optional(
    agentChoice,
    "A harness, with a model if you like, as in `codex:gpt-5.5`",
    "The repository's",
  ),
  notify: z
    .string()
    .regex(/^@?[a-z\d][\w-]{0,38}$/i, "one person's GitHub login")
    .overwrite((login) => login.replace(/^@/, ""))
    .optional()
    .describe(
      "The login of one person with write access, who [is told](schedules.md#who-is-told) when the thread needs someone",
    ),
});

/** Runs before the schedules are parsed, because checking a cron or a time zone takes milliseconds. */
function checkCount(all: unknown, context: z.RefinementCtx): unknown {
  if (typeof all === "object" && all !== null && Object.keys(all).length > MAX_SCHEDULES)
    context.addIssue({ code: "custom", message: `at most ${MAX_SCHEDULES} schedules` });
  return all;
}

export const schedulesSchema = z.preprocess(
  checkCount,
  z.record(
    z.string().regex(/^[a-z\d][a-z\d_-]{0,49}$/, "up to 50 small letters, digits and dashes"),
    scheduleSchema,
  ),
);

export type Timing = z.output<typeof timingSchema>;
export type ScheduleConfig = z.output<typeof scheduleSchema> & { name: string };
