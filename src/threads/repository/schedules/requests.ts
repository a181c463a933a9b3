import type { IssueDraft } from "../../issue/draft.ts";
import type { Thread } from "../../model/documents.ts";
import type { EventOf } from "../../model/inputs.ts";
import { configMistakes } from "../../wording/notices.ts";
import * as words from "../../wording/repository/schedules.ts";
import { findScheduledTask } from "./config.ts";
import { findSchedule, type Schedule, type ScheduleRequest, type Scheduling } from "./documents.ts";
import type { SchedulingDraft } from "./draft.ts";
import type { ScheduleAsked } from "./inputs.ts";
import { getUnattendedIssues, isBusy, type IssueStatus, MAX_UNATTENDED } from "./issue-status.ts";

/** The name may be left out if there is only one schedule. */
export function resolveSchedule(scheduling: Scheduling | undefined, name: string | undefined) {
  const [only, another] = scheduling?.schedules ?? [];
  return name === undefined && !another ? only : findSchedule(scheduling, name);
}

/** An agent is refused for the same reasons as a tick. A person is refused only while the schedule is busy. */
export function whyNotRun(schedule: Schedule, issueStatuses: IssueStatus[], { byAgent = false }) {
  if (isBusy(schedule, issueStatuses)) return words.notWhileBusy(schedule);
  if (!byAgent) return undefined;
  if (schedule.paused) return words.notWhilePaused(schedule);
  const unattended = getUnattendedIssues(schedule, issueStatuses);
  return unattended.length >= MAX_UNATTENDED ? words.notWhileUnattended(schedule, unattended) : undefined;
}

/** An agent's `/schedule run`. Repeated requests share one effect. */
export function askToRun(draft: IssueDraft, { id }: Thread, { by, name }: EventOf<"schedule-wanted">): void {
  const request = { at: draft.now, by, agent: id, replyTo: { number: draft.issue.key.number }, name };
  draft.addEffect({ type: "schedule-request", id: `${id}-${name}`, verb: "run", ...request });
}

export function answerRequest(draft: SchedulingDraft, event: ScheduleAsked): void {
  const { id, at, by, issue, replyTo, agent, operator } = event.request;
  if (agent === undefined && !operator)
    for (const schedule of draft.scheduling.schedules) schedule.owner ??= by;
  const body = carryOutRequest(draft, event);
  if (body === undefined) return;
  const notice = { id: `schedule-${id}-${at}`, replyTo, body, at: draft.now, isUrgent: agent === undefined };
  draft.effects.push({ on: issue, effect: { type: "notice", ...notice } });
}

/** Returns the reply. A run that starts has none yet: it is answered once its issue is open. */
function carryOutRequest(draft: SchedulingDraft, { request, reading, issueStatuses }: ScheduleAsked) {
  const { scheduling } = draft;
  const { verb, name } = request;
  const problems = "problems" in reading ? reading.problems : scheduling.problems;
  const schedule = resolveSchedule(scheduling, name);
  if (problems && (verb === "run" || scheduling.schedules.length === 0)) return configMistakes(problems);
  if (verb === "list" && name === undefined) return words.formatSchedules(scheduling);
  if (!schedule) return words.whichSchedule(scheduling, verb, name);
  if (verb === "list") return words.formatSchedules({ ...scheduling, schedules: [schedule] });
  if (verb !== "run") return pauseOrResume(draft, schedule, request);

  const task = findScheduledTask(reading, schedule);
  if (!task) return words.CHANGED_MEANWHILE;
  const refusal = whyNotRun(schedule, issueStatuses, { byAgent: request.agent !== undefined });
  if (refusal === undefined) draft.openIssue(schedule, task, request);
  return refusal;
}

function pauseOrResume(draft: SchedulingDraft, schedule: Schedule, { verb, at, by }: ScheduleRequest) {
  if (at < (schedule.switchedAt ?? 0)) return words.commandSuperseded(schedule);
  schedule.switchedAt = at;
  if (verb === "pause") {
    if (schedule.paused) return words.alreadyPaused(schedule);
    Object.assign(schedule, { paused: { by }, next: undefined });
    return words.paused(schedule);
  }
  if (!schedule.paused) return words.notPaused(schedule);
  // The person who resumes it has seen the open issues, so the counts restart.
  Object.assign(schedule, { paused: undefined, missed: undefined, issues: [], failures: 0 });
  draft.advance(schedule);
  return words.resumed(schedule, draft.scheduling);
}
