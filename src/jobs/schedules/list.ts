import { messageOf } from "../../config/error.ts";
import type { Performed, Task } from "../../engine/perform.ts";
import { postOnce } from "../../github/comments.ts";
import { closeIssue, openIssueOnce } from "../../github/issues.ts";
import type { Effect, EffectOf } from "../../threads/effects.ts";
import { scheduleOf } from "../../threads/schedules/documents.ts";
import { ALARM_TITLE, alarmOf, failure } from "../../threads/wording/schedules.ts";
import { attempt } from "../attempt.ts";
import { RepositoryJob, type Services } from "../job.ts";
import { commission, giveUpCommission } from "./commission.ts";
import { glanceAtIssues, readConfig } from "./looks.ts";

const TRIES = 24;
const TYPES = ["schedules", "tick", "commission", "alarm", "paused"] as const;
type ScheduleEffect = EffectOf<(typeof TYPES)[number]>;

export const isForSchedules = (effect: Effect): effect is ScheduleEffect =>
  TYPES.some((type) => type === effect.type);

/** Does a repository's effect for its schedules. None needs git. */
export async function performForSchedules(
  services: Services,
  task: Task,
  effect: ScheduleEffect,
): Promise<Performed> {
  const job = new RepositoryJob(services, task, effect.installation);
  job.document = await services.engine.repositories.read(task.key);
  const stop = (error: unknown) => giveUp(job, effect, messageOf(error));
  return attempt(task, { tries: TRIES, services, giveUp: stop }, () => work(job, effect));
}

async function work(job: RepositoryJob, effect: ScheduleEffect): Promise<void> {
  switch (effect.type) {
    case "schedules": {
      const pusher = effect.human ? effect.id : undefined;
      return job.dispatch({ type: "schedules-read", ...(await readConfig(job)), pusher });
    }
    case "tick":
      return tick(job, effect.id);
    case "commission":
      return commission(job, effect);
    case "alarm":
      return alarm(job);
    case "paused": {
      const { id, at, issue, body } = effect;
      const notice = { topic: `notice paused-${id}-${at}`, text: body, since: at };
      await postOnce(await job.repository(), { number: issue }, notice);
      return undefined;
    }
  }
}

/** The timer of a schedule that has been paused or removed is left to run out, and then does nothing. */
async function tick(job: RepositoryJob, name: string): Promise<void> {
  const schedule = scheduleOf(job.document?.scheduling, name);
  if (schedule?.next === undefined) return;
  const glances = await glanceAtIssues(job, schedule);
  await job.dispatch({ type: "ticked", ...(await readConfig(job)), name, due: schedule.next, glances });
}

/** Keeps one issue open for as long as mistakes in the config hold the schedules up. */
async function alarm(job: RepositoryJob): Promise<void> {
  const { alarm: wanted, problems } = job.document?.scheduling ?? {};
  if (!wanted) return;
  const { at, tell, issue } = wanted;
  const repository = await job.repository();
  if (!problems) {
    if (issue !== undefined) await closeIssue(repository, issue);
    await job.dispatch({ type: "alarm-ended", at });
  } else if (issue === undefined) {
    const report = { topic: `alarm ${at}`, title: ALARM_TITLE, text: alarmOf(tell, problems), since: at };
    await job.dispatch({ type: "alarm-raised", at, issue: await openIssueOnce(repository, report) });
  }
}

/** A tick that is given up still sets the next timer. */
async function giveUp(job: RepositoryJob, effect: ScheduleEffect, error: string): Promise<void> {
  if (effect.type === "commission") return giveUpCommission(job, effect, error);
  const { scheduling: timetable } = job.document ?? {};
  if (effect.type === "alarm" && timetable?.alarm && !timetable.problems)
    return job.dispatch({ type: "alarm-ended", at: timetable.alarm.at });
  if (effect.type !== "tick") return;
  const due = scheduleOf(timetable, effect.id)?.next;
  if (due !== undefined)
    await job.dispatch({ type: "tick-failed", name: effect.id, due, reason: failure("ask GitHub", error) });
}
