import { DIGEST, findSchedule, type Schedule, type Timer } from "./documents.ts";
import type { ScheduledTask, SchedulingDraft } from "./draft.ts";
import type { ConfigReading } from "./inputs.ts";

const MAX_PROBLEMS = 20;

/** Brings the schedules and the digest up to date with the config. A schedule keeps its state for as long as it keeps its name. */
export function applyConfig(draft: SchedulingDraft, reading: ConfigReading, readAt: number, pusher?: string) {
  const { scheduling } = draft;
  if (readAt >= scheduling.readAt) {
    scheduling.readAt = readAt;
    if ("problems" in reading) recordProblems(draft, reading, pusher);
    else replaceTimers(draft, reading);
  }
  if (pusher === undefined || "problems" in reading) return;
  // Only a push records the digest, so its pusher is the owner even if a tick has read the change first.
  for (const { name, digest } of reading.schedules) {
    const schedule = findSchedule(scheduling, name);
    if (schedule && schedule.digest !== digest) Object.assign(schedule, { owner: pusher, digest });
  }
}

export function findScheduledTask(reading: ConfigReading, { name }: Schedule): ScheduledTask | undefined {
  if ("problems" in reading) return undefined;
  const schedule = reading.schedules.find((one) => one.name === name);
  return schedule && { schedule, config: reading.config };
}

function recordProblems(
  draft: SchedulingDraft,
  { problems, hasSchedules }: Extract<ConfigReading, { problems: string[] }>,
  pusher?: string,
) {
  const { scheduling, now } = draft;
  const { schedules } = scheduling;
  if (!hasSchedules && schedules.length === 0 && !scheduling.digest) return;
  scheduling.problems = problems.slice(0, MAX_PROBLEMS);
  if (scheduling.alarm) return;
  const tell = pusher ? [pusher] : schedules.flatMap(({ notify, owner }) => notify ?? owner ?? []);
  scheduling.alarm = { at: now, tell: [...new Set(tell)] };
  draft.planAlarm();
}

function replaceTimers(
  draft: SchedulingDraft,
  { schedules, digest }: Exclude<ConfigReading, { problems: string[] }>,
) {
  const { scheduling } = draft;
  const wasFixed = scheduling.problems !== undefined;
  scheduling.problems = undefined;
  if (wasFixed) draft.planAlarm();
  function start<Started extends Timer>(timer: Started, known: Timer | undefined): Started {
    if (known?.next === undefined || known.cron !== timer.cron || known.timezone !== timer.timezone)
      draft.advance(timer);
    else if (wasFixed) draft.setTimer(timer);
    return timer;
  }
  scheduling.digest =
    digest && start({ failures: 0, ...scheduling.digest, name: DIGEST, ...digest }, scheduling.digest);
  scheduling.schedules = schedules.map(({ name, cron, timezone, notify }) => {
    const known = findSchedule(scheduling, name);
    const schedule: Schedule = { issues: [], failures: 0, ...known, name, cron, timezone, notify };
    return schedule.paused ? schedule : start(schedule, known);
  });
}
