import { nextTick, previousTick } from "../../../config/schema/cron.ts";
import type { EffectOf, EffectRequest } from "../../model/effects.ts";
import { pausedItself } from "../../wording/repository/schedules.ts";
import type { DigestMark, Schedule, Scheduling, Timer } from "./documents.ts";

export type ScheduledTask = Pick<EffectOf<"open-scheduled-issue">, "schedule" | "config">;

/** A repository's schedules while one decision changes them, with the effects that it asks for. */
export class SchedulingDraft {
  readonly effects: EffectRequest[] = [];

  constructor(
    readonly scheduling: Scheduling,
    readonly installation: number,
    readonly now: number,
  ) {}

  /** Counts from now, not from the last tick, so that missed ticks fire only once. */
  advance(timer: Timer): void {
    timer.next = nextTick(timer, this.now);
    this.setTimer(timer);
  }

  setTimer({ name, next }: Timer, at = next): void {
    if (at === undefined) return;
    this.effects.push({ effect: { type: "tick", installation: this.installation, id: name }, at });
  }

  planAlarm(): void {
    this.effects.push({ effect: { type: "alarm", installation: this.installation } });
  }

  /** The digest is that of the latest time that has passed, so that data from a backup does not post it again. */
  postDigest(timer: Timer, due: number, end: DigestMark, bareCommands: boolean): void {
    const { installation, now } = this;
    const time = Math.max(due, previousTick(timer, now) ?? due);
    this.effects.push({ effect: { type: "post-digest", installation, time, end, bareCommands } });
  }

  pauseItself(schedule: Schedule, why: string): void {
    const { name, last } = schedule;
    const { installation, now: at } = this;
    Object.assign(schedule, { paused: { why }, next: undefined, missed: undefined });
    if (!last) return;
    const body = pausedItself(schedule, why);
    this.effects.push({
      effect: { type: "paused-notice", installation, id: name, at, issue: last.issue, body },
    });
  }

  openIssue(
    schedule: Schedule,
    task: ScheduledTask,
    asked?: EffectOf<"open-scheduled-issue">["asked"],
  ): void {
    const { installation, now: at } = this;
    const { name, owner } = schedule;
    const id = (schedule.opening = `${name}-${at}`);
    this.effects.push({
      effect: { type: "open-scheduled-issue", installation, id, at, ...task, owner, asked },
    });
  }
}
