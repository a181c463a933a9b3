import { nextTick } from "../../../config/schema/cron.ts";
import type { EffectRequest } from "../../model/effects.ts";
import { issuesUnattended, keptFailing, stillBusy } from "../../wording/repository/schedules.ts";
import { applyConfig, findScheduledTask } from "./config.ts";
import { findSchedule, findTimer, type Schedule, type Scheduling, type Timer } from "./documents.ts";
import { SchedulingDraft } from "./draft.ts";
import type { ScheduleEvent, Ticked } from "./inputs.ts";
import { getUnattendedIssues, isBusy, MAX_UNATTENDED } from "./issue-status.ts";
import { answerRequest } from "./requests.ts";

/** This ends the timer of a repository that was deleted, or that the App lost. */
const MAX_FAILURES = 10;
/** With `/schedule run`, people can open more issues than `MAX_UNATTENDED`. */
const MAX_TRACKED_ISSUES = 10;

/** Changes the document. Returns undefined for a repository that never had schedules or a digest. */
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
  const timer = "name" in event ? findTimer(scheduling, event.name) : undefined;
  switch (event.type) {
    case "schedules-read":
      return;
    case "schedule-asked":
      return answerRequest(draft, event);
    case "ticked":
      return timer?.next === event.due ? tick(draft, timer, event) : undefined;
    case "tick-failed":
      if (timer?.next !== event.due) return;
      draft.advance(timer);
      return recordFailure(draft, timer, event.reason);
    case "digest-posted":
      if (scheduling.digest) Object.assign(scheduling.digest, { issue: event.issue, last: event.end });
      return;
    case "digest-failed":
      if (scheduling.digest) scheduling.digest.missed = event.reason;
      return;
    case "scheduled-issue-opened": {
      const { id, issue, askedBy, problem } = event;
      if (schedule?.opening !== id) return;
      schedule.issues = [...schedule.issues, issue].slice(-MAX_TRACKED_ISSUES);
      const last = { issue, askedBy, problem };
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

function tick(draft: SchedulingDraft, timer: Timer, event: Ticked): void {
  const { scheduling, now } = draft;
  const { reading, due, mark } = event;
  if (due > now) return draft.setTimer(timer);
  // The tick stays due. The push that fixes the config fires it; if that push is missed, this timer does.
  if (scheduling.problems) return draft.setTimer(timer, nextTick(timer, now));
  const schedule = findSchedule(scheduling, timer.name);
  if (schedule) return runSchedule(draft, schedule, event);
  if (!mark || "problems" in reading) return draft.setTimer(timer);
  Object.assign(timer, { missed: undefined, failures: 0 });
  draft.postDigest(timer, due, mark, reading.config["bare-commands"]);
  draft.advance(timer);
}

function runSchedule(draft: SchedulingDraft, schedule: Schedule, { reading, issueStatuses }: Ticked): void {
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

function recordFailure(draft: SchedulingDraft, timer: Timer, reason: string): void {
  timer.missed = reason;
  if (++timer.failures < MAX_FAILURES) return;
  const schedule = findSchedule(draft.scheduling, timer.name);
  // The digest has no command to resume it. It starts again when its config can be read.
  if (!schedule) timer.next = undefined;
  else if (!schedule.paused) draft.pauseItself(schedule, keptFailing(timer.failures, reason));
}
