import { nextTick } from "../../../config/schema/cron.ts";
import type { Planned } from "../../model/effects.ts";
import { keptFailing, lieUnattended, stillBusy } from "../../wording/repository/schedules.ts";
import { type Schedule, scheduleOf, type Timetable } from "./documents.ts";
import { TimetableDraft } from "./draft.ts";
import { isBusy, MOST_UNATTENDED, unattendedOf } from "./issue-status.ts";
import type { ScheduleEvent } from "./inputs.ts";
import { orderOf, takeReading } from "./config.ts";
import { answer } from "./requests.ts";

/** So ends the timer of a repository that was deleted, or that the App was taken from. */
const MOST_FAILURES = 10;
/** People can open more issues than `MOST_UNATTENDED`, with `/schedule run`. */
const MOST_REMEMBERED = 10;

/** Changes the repository's document. Nothing for a repository that has no schedules, and had none. */
export function applyToSchedules(
  document: { scheduling?: Timetable },
  event: ScheduleEvent & { installation: number },
  now: number,
): Planned[] | undefined {
  const timetable = document.scheduling ?? { readAt: 0, schedules: [] };
  const draft = new TimetableDraft(timetable, event.installation, now);
  apply(draft, event);
  if (!document.scheduling && draft.effects.length === 0) return undefined;
  document.scheduling = timetable;
  return draft.effects;
}

function apply(draft: TimetableDraft, event: ScheduleEvent): void {
  const { timetable, installation } = draft;
  if ("reading" in event)
    takeReading(draft, event.reading, event.readAt, "pusher" in event ? event.pusher : undefined);
  const schedule = "name" in event ? scheduleOf(timetable, event.name) : undefined;
  switch (event.type) {
    case "schedules-read":
      return;
    case "schedule-asked":
      return answer(draft, event);
    case "ticked":
      return schedule?.next === event.due ? tick(draft, schedule, event) : undefined;
    case "tick-failed":
      if (schedule?.next !== event.due) return;
      draft.advance(schedule);
      return failed(draft, schedule, event.reason);
    case "commission-done": {
      const { id, issue, askedBy } = event;
      if (schedule?.opening !== id) return;
      schedule.issues = [...schedule.issues, issue].slice(-MOST_REMEMBERED);
      Object.assign(schedule, {
        last: { issue, askedBy },
        opening: undefined,
        missed: undefined,
        failures: 0,
      });
      return;
    }
    case "commission-failed":
      if (schedule?.opening !== event.id) return;
      schedule.opening = undefined;
      return failed(draft, schedule, event.reason);
    case "alarm-raised":
      if (timetable.alarm?.at === event.at) timetable.alarm.issue = event.issue;
      return;
    case "alarm-ended":
      if (timetable.alarm?.at !== event.at) return;
      // New mistakes may have come while the issue about the old ones was being closed.
      timetable.alarm = timetable.problems && { at: draft.now, tell: timetable.alarm.tell };
      if (timetable.alarm) draft.effects.push({ effect: { type: "alarm", installation } });
      return;
  }
}

function tick(
  draft: TimetableDraft,
  schedule: Schedule,
  { reading, due, glances }: Extract<ScheduleEvent, { type: "ticked" }>,
): void {
  const { timetable, now } = draft;
  if (due > now) return draft.setTimer(schedule);
  // The tick stays due. The push that mends the config sets it off, or if that is missed, the next look.
  if (timetable.problems) return draft.setTimer(schedule, nextTick(schedule, now));
  const order = orderOf(reading, schedule);
  // A later reading has overtaken this one, so the tick reads again.
  if (!order) return draft.setTimer(schedule);

  schedule.issues = unattendedOf(schedule, glances);
  if (isBusy(schedule, glances)) schedule.missed = stillBusy(schedule);
  else if (schedule.issues.length >= MOST_UNATTENDED)
    return draft.pauseItself(schedule, lieUnattended(schedule.issues));
  else draft.commission(schedule, order);
  draft.advance(schedule);
}

function failed(draft: TimetableDraft, schedule: Schedule, reason: string): void {
  schedule.missed = reason;
  if (++schedule.failures >= MOST_FAILURES && !schedule.paused)
    draft.pauseItself(schedule, keptFailing(schedule.failures, reason));
}
