import { nextTick } from "../../../config/schema/cron.ts";
import type { EffectRequest } from "../../model/effects.ts";
import { issuesUnattended, keptFailing, stillBusy } from "../../wording/repository/schedules.ts";
import { applyConfig, findScheduledTask } from "./config.ts";
import { findSchedule, type Schedule, type Scheduling } from "./documents.ts";
import { SchedulingDraft } from "./draft.ts";
import type { ScheduleEvent, Ticked } from "./inputs.ts";
import { getUnattendedIssues, isBusy, MAX_UNATTENDED } from "./issue-status.ts";
import { answerRequest } from "./requests.ts";

/** This ends the timer of a repository that was deleted, or that the App lost. */
const MAX_FAILURES = 10;
/** With `/schedule run`, people can open more issues than `MAX_UNATTENDED`. */
const MAX_TRACKED_ISSUES = 10;

/** Changes the document. Returns undefined for a repository that never had schedules. */
export function applyToSchedules(
  document: { scheduling?: Scheduling },
  event: ScheduleEvent & { installation: number },
  now: number,
): EffectRequest[] | undefined {
  const scheduling = document.scheduling ?? { readAt: 0, schedules: [] };
  const draft = new SchedulingDraft(scheduling, event.installation, now);
  apply(draft, event);
  if (!document.scheduling && draft.effects.length === 0) return undefined;
  document.scheduling = scheduling;
  return draft.effects;
}

function apply(draft: SchedulingDraft, event: ScheduleEvent): void {
  const { scheduling } = draft;
  if ("reading" in event)
    applyConfig(draft, event.reading, event.readAt, "pusher" in event ? event.pusher : undefined);
  const schedule = "name" in event ? findSchedule(scheduling, event.name) : undefined;
  switch (event.type) {
    case "schedules-read":
      return;
    case "schedule-asked":
      return answerRequest(draft, event);
    case "ticked":
      return schedule?.next === event.due ? tick(draft, schedule, event) : undefined;
    case "tick-failed":
      if (schedule?.next !== event.due) return;
      draft.advance(schedule);
      return recordFailure(draft, schedule, event.reason);
    case "scheduled-issue-opened": {
      const { id, issue, askedBy } = event;
      if (schedule?.opening !== id) return;
      schedule.issues = [...schedule.issues, issue].slice(-MAX_TRACKED_ISSUES);
      const last = { issue, askedBy };
      Object.assign(schedule, { last, opening: undefined, missed: undefined, failures: 0 });
      return;
    }
    case "scheduled-issue-failed":
      if (schedule?.opening !== event.id) return;
      schedule.opening = undefined;
      return recordFailure(draft, schedule, event.reason);
    case "alarm-raised":
      if (scheduling.alarm?.at === event.at) scheduling.alarm.issue = event.issue;
      return;
    case "alarm-ended":
      if (scheduling.alarm?.at !== event.at) return;
      // New mistakes may have come while the issue about the old ones was being closed.
      scheduling.alarm = scheduling.problems && { at: draft.now, tell: scheduling.alarm.tell };
      if (scheduling.alarm) draft.planAlarm();
      return;
  }
}

function tick(draft: SchedulingDraft, schedule: Schedule, { reading, due, issueStatuses }: Ticked): void {
  const { scheduling, now } = draft;
  if (due > now) return draft.setTimer(schedule);
  // The tick stays due. The push that fixes the config fires it; if that push is missed, this timer does.
  if (scheduling.problems) return draft.setTimer(schedule, nextTick(schedule, now));
  const task = findScheduledTask(reading, schedule);
  // A newer config has replaced this one, so the tick reads it again.
  if (!task) return draft.setTimer(schedule);

  schedule.issues = getUnattendedIssues(schedule, issueStatuses);
  if (isBusy(schedule, issueStatuses)) schedule.missed = stillBusy(schedule);
  else if (schedule.issues.length >= MAX_UNATTENDED)
    return draft.pauseItself(schedule, issuesUnattended(schedule.issues));
  else draft.openIssue(schedule, task);
  draft.advance(schedule);
}

function recordFailure(draft: SchedulingDraft, schedule: Schedule, reason: string): void {
  schedule.missed = reason;
  if (++schedule.failures >= MAX_FAILURES && !schedule.paused)
    draft.pauseItself(schedule, keptFailing(schedule.failures, reason));
}
